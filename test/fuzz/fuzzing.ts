import fc from 'fast-check';
import { expect, it } from 'vitest';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const RUNS = Number(process.env.FUZZ_RUNS ?? 500);

/** A test of a property. One that needs a server gives its `cost`, and gets that many times fewer runs. */
export function fuzz(
  name: string,
  property: () => fc.IRawProperty<never> | Promise<fc.IRawProperty<never>>,
  cost = 1,
) {
  const numRuns = Math.ceil(RUNS / cost);
  it(name, { timeout: 60_000 + RUNS * 20 }, async () => fc.assert(await property(), { seed: SEED, numRuns }));
}

/** What a parser gives, or undefined if it refuses with one of its own errors. */
export async function unlessRefused<T>(isOwn: (error: Error) => boolean, parse: () => T | Promise<T>) {
  try {
    return await parse();
  } catch (error) {
    if (!isOwn(error)) throw error;
    expect(error.message.length).toBeLessThan(1000);
    return undefined;
  }
}

// `fc.nat` favours its ends, and these are places in an input of any length.
const place = fc.noBias(fc.nat(2 ** 20));
const byte = fc.oneof(
  fc.nat(255),
  fc.constantFrom(0, 1, 63, 64, 0xc0, 0xff, ...Buffer.from('"\\{}[],:\n\r\t ')),
);

const damage = fc.record({
  kind: fc.constantFrom('flip', 'set', 'insert', 'remove', 'copy', 'repeat', 'cut'),
  at: place,
  from: place,
  length: fc.integer({ min: 1, max: 16 }),
  byte,
});

export const damages = fc.array(damage, { minLength: 1, maxLength: 4 });
type Damages = typeof damages extends fc.Arbitrary<infer Value> ? Value : never;

export function damaged(original: Buffer, steps: Damages): Buffer {
  return steps.reduce((bytes, { kind, length, byte, ...places }) => {
    const [at, from] = [places.at % (bytes.length || 1), places.from % (bytes.length || 1)];
    const splice = (count: number, part: Buffer) =>
      Buffer.concat([bytes.subarray(0, at), part, bytes.subarray(at + count)]);
    const piece = bytes.subarray(from, from + length);
    if (kind === 'flip') return splice(1, Buffer.of(bytes[at] ^ (1 << (byte % 8))));
    if (kind === 'set') return splice(1, Buffer.of(byte));
    if (kind === 'insert') return splice(0, Buffer.of(byte));
    if (kind === 'remove') return splice(length, Buffer.of());
    if (kind === 'copy') return splice(piece.length, piece);
    if (kind === 'repeat') return splice(0, Buffer.from(piece.toString('latin1').repeat(byte * 8), 'latin1'));
    return bytes.subarray(0, at);
  }, original);
}

export const noise = fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes));

/** Lengths at which to cut a stream into chunks. */
export const cuts = fc.array(fc.integer({ min: 1, max: 300 }), { maxLength: 30 });

export function chunked(bytes: Buffer, lengths: number[]): Buffer[] {
  let start = 0;
  return [...lengths, bytes.length].map((length) => {
    start += length;
    return bytes.subarray(start - length, start);
  });
}

/** As JSON texts, since some are more than `JSON.stringify` can write. */
const AWKWARD = [
  ...[null, true, 0, -1, 1.5, 1e308, 8.7e15, '', ' ', [], {}, [null], [[]], { toString: 1, valueOf: 1 }],
  ...['__proto__', 'constructor', '\0', '\ud800', '%', '*', '..', '::', '::1%eth0', '192.0.2.1/99', 'xn--'],
  ...['0000-00-00T00:00:00Z', '9999-12-31T23:59:60Z', '+275760-09-13T00:00:00.001Z', '2026-02-30T25:61:00'],
  ...['a', 'a.', '1', '/', ' ', '\\'].map((text) => `${text.repeat(50_000)}!`),
]
  .map((value) => JSON.stringify(value))
  .concat('1e999', '9'.repeat(400), '{"__proto__":{"name":"x"}}')
  .concat([50, 20_000].map((depth) => '['.repeat(depth) + ']'.repeat(depth)));

const swaps = fc.array(
  fc.record({
    at: place,
    // No text takes the value out.
    text: fc.oneof(
      { arbitrary: fc.noBias(fc.constantFrom(...AWKWARD, undefined)), weight: 3 },
      fc.json({ maxDepth: 2 }),
    ),
  }),
  { minLength: 1, maxLength: 3 },
);
type Swaps = typeof swaps extends fc.Arbitrary<infer Value> ? Value : never;

/** The tree as JSON, with some values swapped. It reaches into JSON that is carried as text or in base64. */
function swapped(tree: unknown, steps: Swaps): string {
  let count = 0;
  let chosen = new Map<number, string | undefined>();

  function write(value: unknown): string | undefined {
    const index = count++;
    const text = typeof value === 'string' ? writeText(value) : writeOther(value);
    return chosen.has(index) ? chosen.get(index) : text;
  }

  function writeText(text: string): string {
    const encoding = text.startsWith('{"') ? 'utf8' : text.startsWith('eyJ') && 'base64';
    if (!encoding) return JSON.stringify(text);
    const inner = write(JSON.parse(Buffer.from(text, encoding).toString())) ?? '';
    return JSON.stringify(Buffer.from(inner).toString(encoding));
  }

  function writeOther(value: unknown): string {
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    const parts = Object.entries(value).flatMap(([key, item]) => {
      const text = write(item);
      if (text === undefined) return [];
      return Array.isArray(value) ? text : `${JSON.stringify(key)}:${text}`;
    });
    return Array.isArray(value) ? `[${parts}]` : `{${parts}}`;
  }

  write(tree);
  chosen = new Map(steps.map(({ at, text }) => [at % count, text]));
  count = 0;
  return write(tree) ?? '';
}

/** Bodies like these samples: mostly still JSON, some with damaged bytes, and a few of noise. */
export function mutationsOf(samples: unknown[]): fc.Arbitrary<Buffer> {
  const sample = fc.noBias(fc.nat(samples.length - 1)).map((index) => samples[index]);
  return fc.oneof(
    {
      weight: 7,
      arbitrary: fc.tuple(sample, swaps).map(([tree, steps]) => Buffer.from(swapped(tree, steps))),
    },
    {
      weight: 2,
      arbitrary: fc
        .tuple(sample, damages)
        .map(([tree, steps]) => damaged(Buffer.from(JSON.stringify(tree)), steps)),
    },
    fc.oneof(
      noise,
      fc.json().map((text) => Buffer.from(text)),
    ),
  );
}
