import { createRequire } from 'node:module';
import { type DestinationStream, destination, type Logger, pino } from 'pino';
import { masker } from '../model/masking.js';
import type { Config } from './load.js';

const FLUSH_AFTER = 50;

/** While the log cannot be written, as on a full disk, lines past this many bytes are dropped. */
const MOST_UNWRITTEN = 16 * 1024 * 1024;

interface MaskingLogger extends Logger {
  /** Masks these as well. The earlier ones stay masked, as a sender or a system may still use them. */
  maskAlso(secrets: string[]): void;
}

/** JSON lines, or readable ones on a terminal. No code logs a secret, and this makes sure of it. */
export function createLogger(
  { log, secrets }: Pick<Config, 'log' | 'secrets'>,
  output?: DestinationStream,
): MaskingLogger {
  const isPretty = log.format === 'pretty' || (log.format === 'auto' && process.stdout.isTTY);
  const known = new Set<string>();
  let mask = (line: string): string => line;
  function maskAlso(more: string[]): void {
    for (const secret of more) known.add(secret);
    mask = masker([...known], { wholeOnly: true });
  }
  maskAlso(secrets);

  const logger = pino(
    {
      level: log.level,
      base: { pid: process.pid },
      formatters: { level: (level) => ({ level }) },
      timestamp: pino.stdTimeFunctions.isoTime,
      hooks: { streamWrite: (line) => mask(line) },
    },
    output ?? (isPretty ? readable() : buffered()),
  );
  return Object.assign(logger, { maskAlso });
}

function readable(): DestinationStream {
  const pretty: typeof import('pino-pretty') = createRequire(import.meta.url)('pino-pretty');
  return pretty({ ignore: 'pid', singleLine: true, sync: true });
}

/** A write for each line would cost a busy worker a twentieth of its time, and a steady timer would wake an idle one. */
function buffered(): DestinationStream {
  const stream = destination({ sync: false, minLength: 4096, maxLength: MOST_UNWRITTEN });
  let unwritten = 0;
  let isFlushDue = false;
  let isFailing = false;
  stream.on('write', (bytes: number) => {
    unwritten -= bytes;
    isFailing = false;
  });
  stream.on('drop', (line: string) => {
    unwritten -= Buffer.byteLength(line);
  });
  stream.on('error', () => {
    isFailing = true;
  });
  // pino's last flush would try for as long as the disk is full.
  process.prependListener('exit', () => isFailing && stream.destroy());

  /** A flush does nothing while a write is under way, so it is repeated until all is out. */
  function flush(): void {
    isFlushDue = false;
    if (unwritten <= 0) return;
    stream.flush();
    flushSoon();
  }

  function flushSoon(): void {
    if (!isFlushDue) setTimeout(flush, FLUSH_AFTER).unref();
    isFlushDue = true;
  }

  return {
    write(line) {
      unwritten += Buffer.byteLength(line);
      stream.write(line);
      flushSoon();
    },
  };
}
