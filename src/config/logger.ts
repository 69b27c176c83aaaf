import { createRequire } from 'node:module';
import { type DestinationStream, destination, type Logger, pino } from 'pino';
import { masker } from '../model/masking.js';
import type { Config } from './load.js';

const FLUSH_AFTER = 50;

/** pino's type allows only text. */
interface ByteDestination extends NodeJS.EventEmitter {
  write(data: Buffer | string): boolean;
  flush(): void;
}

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
  // As text, all that waits would be copied and measured again for each line.
  const stream: ByteDestination = destination({ sync: false, minLength: 8192, contentMode: 'buffer' });
  let unwritten = 0;
  let isFlushDue = false;
  stream.on('write', (bytes: number) => {
    unwritten -= bytes;
  });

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
      const bytes = Buffer.from(line);
      unwritten += bytes.length;
      stream.write(bytes);
      flushSoon();
    },
  };
}
