import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { encodeRequest, type Request, readReply } from '../../../src/systems/dns/wire/message.js';
import { encodeName, readName } from '../../../src/systems/dns/wire/names.js';
import { SEEDED } from '../../support/claims.js';
import { emptyReply } from '../../support/dns-proxy.js';

describe('the wire format', () => {
  it('writes any name back as it was read, but for case', () => {
    const label = fc.array(fc.nat(255), { minLength: 1, maxLength: 61, size: 'max' });
    const lower = (byte: number) => (byte >= 65 && byte <= 90 ? byte + 32 : byte);
    const wire = (labels: number[][]) =>
      Buffer.from([...labels.flatMap((bytes) => [bytes.length, ...bytes]), 0]);
    fc.assert(
      fc.property(fc.array(label, { maxLength: 4 }), (labels) => {
        const { name } = readName(wire(labels), 0);
        expect(encodeName(name)).toEqual(wire(labels.map((bytes) => bytes.map(lower))));
      }),
      SEEDED,
    );
  });

  it('refuses a compressed name that leads in a circle', () => {
    expect(() => readName(Buffer.of(1, 97, 0xc0, 0), 0)).toThrow(/backwards/);
  });

  it('never throws on a reply, whatever follows its question', () => {
    const request: Request = { opcode: 'QUERY', name: 'web.example.test', type: 'A' };
    const head = emptyReply(encodeRequest(7, request)).fill(1, 7, 8);
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 80, size: 'max' }), (tail) => {
        readReply(Buffer.concat([head, tail]), 7, request);
      }),
      SEEDED,
    );
  });
});
