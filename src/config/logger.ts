import { createRequire } from 'node:module';
import { type DestinationStream, destination, type Logger, pino } from 'pino';
import { masker } from '../model/masking.js';
import type { Config } from './load.js';

const LINES_A_WRITE = 100;

/** How long fewer lines wait for more, in milliseconds. */
const FLUSH_AFTER = 50;

/** While the log cannot be written, as on a full disk, lines past this many characters are dropped. */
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

/**
 * A write for each line would cost a busy worker a twentieth of its time, and a steady timer would wake an idle one.
 * The lines wait here and not in pino's stream, whose last flush at exit tries for as long as the disk is full.
 */
function buffered(): DestinationStream & Pick<Logger, 'flush'> {
  const stream = destination({ sync: false });
  const waiting: string[] = [];
  let waitingLength = 0;
  let isWriting = false;
  let timer: NodeJS.Timeout | undefined;
  /** Set for as long as a write keeps failing. */
  let retry: NodeJS.Timeout | undefined;
  const flushers: (() => void)[] = [];

  function schedule(): void {
    const isAllWritten = !isWriting && waiting.length === 0;
    if (isAllWritten || retry) for (const done of flushers.splice(0)) done();
    if (isAllWritten || isWriting) return;
    if (waiting.length >= LINES_A_WRITE || flushers.length > 0) writeSome();
    else timer ??= setTimeout(writeSome, FLUSH_AFTER).unref();
  }

  function writeSome(): void {
    clearTimeout(timer);
    timer = undefined;
    const text = waiting.splice(0, LINES_A_WRITE).join('');
    waitingLength -= text.length;
    isWriting = true;
    stream.write(text);
  }

  stream.on('drain', () => {
    isWriting = false;
    retry = undefined;
    schedule();
  });
  // The stream keeps what it could not write, and tries again at the next write.
  stream.on('error', () => {
    clearTimeout(retry);
    retry = setTimeout(() => stream.write(''), FLUSH_AFTER).unref();
    schedule();
  });
  process.prependListener('exit', () => {
    stream.destroy();
    destination({ sync: true })
      .on('error', () => {})
      .write(waiting.join(''));
  });

  return {
    write(line) {
      if (waitingLength + line.length > MOST_UNWRITTEN) return;
      waiting.push(line);
      waitingLength += line.length;
      schedule();
    },
    /** Calls back once all is written, or a write has failed. */
    flush(done) {
      if (done) flushers.push(done);
      schedule();
    },
  };
}
