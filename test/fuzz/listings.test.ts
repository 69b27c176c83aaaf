import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { LivingMachine } from '../../src/contracts/inventory.js';
import { parseAddress } from '../../src/model/addresses.js';
import { InputError } from '../../src/model/errors.js';
import { parseHostName } from '../../src/model/names.js';
import { decodeText } from '../../src/model/text.js';
import { nodesIn } from '../../src/systems/consul/catalog.js';
import { listingOfText } from '../../src/systems/inventory/file.js';
import { listingOfJson } from '../../src/systems/inventory/json.js';
import { damaged, damages, fuzz, mutationsOf, noise, unlessRefused } from './fuzzing.js';

const domain = 'example.test';
const ID = 'i-0123456789abcdef0';

const JSON_INVENTORIES = [
  [{ name: 'web1', instanceId: ID, addresses: ['192.0.2.1', '2001:db8::1'] }, 'web2', { id: ID }],
  { web1: ['192.0.2.1'], web2: ID, web3: { ip: '192.0.2.3/24' } },
  [
    {
      name: 'web1',
      id: '1234567890123',
      creationTimestamp: '2026-03-02T10:15:30Z',
      networkInterfaces: [{ networkIP: '192.0.2.1' }],
    },
  ],
];

const TABLES = [
  `Fleet\nName,Instance ID,IP,IP\nweb1,${ID},192.0.2.1,2001:db8::1\n"web2","","192.0.2.2; 192.0.2.3",n/a\n`,
  'hostname;note\r\nweb1;"two\r\nlines"\r\nweb2;""""\r\n',
  'server\taddress\nweb1\t192.0.2.1\n\t\nweb2\t-\n',
  `# the fleet\nweb1\n"web2",,\n${ID} # no name\n`,
].flatMap((text) => [Buffer.from(text), Buffer.from(`\ufeff${text}`, 'utf16le')]);

async function expectMachinesOrRefusal(read: () => LivingMachine[]) {
  const machines = await unlessRefused((error) => error instanceof InputError, read);
  for (const { name, instanceId, addresses, born = 0 } of machines ?? []) {
    expect(name ?? instanceId).toMatch(/\S/);
    if (name !== undefined) expect(parseHostName(name, domain)).toBe(name);
    expect(addresses.map(parseAddress)).toEqual(addresses);
    expect(Number.isFinite(born)).toBe(true);
  }
}

fuzz('an inventory in JSON gives valid machines, or is refused', () => {
  const paths = fc.constantFrom(undefined, { name: 'name', addresses: ['networkInterfaces.networkIP'] });
  return fc.asyncProperty(mutationsOf(JSON_INVENTORIES), paths, (bytes, fields) =>
    expectMachinesOrRefusal(() => listingOfJson(decodeText(bytes), { domain, fields }).machines),
  );
});

it('refuses a name of a million spaces and a letter, without trying each way to divide them', () => {
  const text = JSON.stringify([{ name: `${' '.repeat(1_000_000)}!` }]);
  expect(() => listingOfJson(text, { domain })).toThrow(InputError);
});

fuzz(
  'a table gives valid machines, or is refused',
  () => {
    const tables = fc
      .tuple(fc.constantFrom(...TABLES), damages)
      .map(([table, steps]) => damaged(table, steps));
    return fc.asyncProperty(fc.oneof({ weight: 9, arbitrary: tables }, noise), (bytes) =>
      expectMachinesOrRefusal(() => listingOfText(decodeText(bytes), { domain }).machines),
    );
  },
  2,
);

fuzz("Consul's list of nodes is read, or refused in words that name Consul", () => {
  const call = { method: 'GET', path: '/v1/catalog/nodes' } as const;
  const nodes = ['a', 'b', 'c', 'd'].map((Node) => ({
    ID: '',
    Node,
    Address: '192.0.2.1',
    Meta: {},
    ModifyIndex: 1,
  }));
  const nested = [{ ...nodes[0], Peers: nodes.slice(1) }, nodes[1]];
  const bodies = fc.oneof(
    fc.shuffledSubarray(nodes).map((list) => JSON.stringify(list)),
    mutationsOf([nodes, nested]).map(String),
  );
  const isOwn = ({ message }: Error) => message.includes('Consul');

  return fc.asyncProperty(bodies, async (body) => {
    const read = await unlessRefused(isOwn, () => nodesIn(call, { status: 200, headers: {}, body }));
    expect(read?.every(({ Node }) => typeof Node === 'string') ?? true).toBe(true);
  });
});
