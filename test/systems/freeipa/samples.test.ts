import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startFakeIpa } from '../../support/freeipa/fake-server.js';

const { cases } = JSON.parse(readFileSync('test/fixtures/freeipa-samples.json', 'utf8'));
const NODE7 = 'node7.example.test';
const ADDRESS = `${NODE7} 600 A 192.0.2.17`;
const LOGIN = ['17', '18'].map((host) => `login.example.test 600 A 192.0.2.${host}`);

/** The records that each sample presumes. */
const RECORDS = {
  record: [ADDRESS, `${NODE7} 600 SSHFP 4 2 ${'AB'.repeat(32)}`],
  'one of two values removed': LOGIN,
  'last value removed': [`17.2.0.192.in-addr.arpa 600 PTR ${NODE7}`],
  'value already there': [`${NODE7} 600 A 192.0.2.40`],
  'by address, cut short': [...LOGIN, ADDRESS],
};

let ipa: Awaited<ReturnType<typeof startFakeIpa>>;
beforeAll(async () => {
  ipa = await startFakeIpa(['example.test', '2.0.192.in-addr.arpa']);
});
afterAll(() => ipa.close());

it.each(cases)('the fake answers as the sample does, warnings aside: $case', async (sample) => {
  const { directory } = ipa;
  for (const entries of [directory.hosts, ...directory.zones.values()]) entries.clear();
  directory.plant(...(RECORDS[sample.case] ?? [ADDRESS]));
  directory.enrol('ipa.example.test', { isServer: true });
  if (sample.case === 'already disabled') directory.join(NODE7);
  else if (!sample.case.startsWith('host absent'))
    directory.enrol(NODE7, {
      at: Date.parse('2026-03-01T08:02:14Z'),
      uniqueId: '3f6c1b1e-1620-11f1-8a07-fa163e000017',
    });
  const expected = structuredClone(sample.response);
  delete expected.result?.messages;

  expect(await ipa.call(sample.request)).toEqual(expected);
});
