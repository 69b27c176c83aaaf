import { type DestinationStream, destination, type Logger, pino } from 'pino';
import pretty from 'pino-pretty';
import type { Config } from './load.js';

/** Blanking anything shorter would garble ordinary words, and so give it away. */
const SHORTEST_SECRET = 6;

const FLUSH_AFTER = 50;

/** JSON lines, or readable ones on a terminal. No code logs a secret, and this makes sure of it. */
export function createLogger(
  { log, secrets }: Pick<Config, 'log' | 'secrets'>,
  output?: DestinationStream,
): Logger {
  const isPretty = log.format === 'pretty' || (log.format === 'auto' && process.stdout.isTTY);
  const asLogged = secrets
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    // Longest first, as one secret may be the start of another.
    .sort((a, b) => b.length - a.length)
    .map((secret) => JSON.stringify(secret).slice(1, -1));

  return pino(
    {
      level: log.level,
      base: { pid: process.pid },
      formatters: { level: (level) => ({ level }) },
      timestamp: pino.stdTimeFunctions.isoTime,
      hooks: {
        streamWrite: (line) => asLogged.reduce((text, secret) => text.replaceAll(secret, '[secret]'), line),
      },
    },
    output ?? (isPretty ? pretty({ ignore: 'pid', singleLine: true, sync: true }) : buffered()),
  );
}

/** A write for each line would cost a busy worker a twentieth of its time, and a steady timer would wake an idle one. */
function buffered(): DestinationStream {
  const stream = destination({ sync: false, minLength: 16_000 });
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
      unwritten += Buffer.byteLength(line);
      stream.write(line);
      flushSoon();
    },
  };
}
