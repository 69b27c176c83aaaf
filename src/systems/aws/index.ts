import type { Filter } from '@aws-sdk/client-ec2';
import Type, { type Static } from 'typebox';
import { type BatchLimits, batched } from '../../async/batch.js';
import type { FoundMachine } from '../../contracts/inventory.js';
import { Period, Section } from '../../contracts/settings.js';
import type { System, SystemType } from '../../contracts/system.js';
import { MINUTE, parseDuration, SECOND } from '../../model/time.js';
import { BaseUrl } from '../http.js';
import { checkInventory } from '../inventory/check.js';
import { Addresses, DEFAULT_ADDRESSES, inventoryAndWitnessOf, livingAmong } from '../inventory/cloud.js';
import { Poll, pollOf } from '../inventory/settings.js';
import { Ec2 } from './ec2.js';
import { readInstance } from './instance.js';

const DEFAULT_NAME_FROM = ['tag:Name'];
const DEFAULT_TIMEOUT = '30s';

/** EC2 takes 200 filter values in a call. A scale-in's deaths arrive one by one, so the first waits for the rest. */
const FINDS: BatchLimits = { size: 200, concurrency: 1, linger: 250, longestLinger: 2 * SECOND };

const schema = Section({
  region: Type.Optional(Type.String({ pattern: '^[a-z0-9-]+$', description: 'A region such as eu-west-1.' })),
  endpoint: Type.Optional(BaseUrl({ description: "In place of the region's own." })),
  profile: Type.Optional(Type.String({ minLength: 1, description: "A profile in AWS's shared config." })),
  nameFrom: Type.Optional(
    Type.Array(
      Type.String({
        pattern: '^(tag:.+|privateDnsName|instanceId)$',
        description: 'Use tag:KEY, privateDnsName or instanceId.',
      }),
      { minItems: 1, default: DEFAULT_NAME_FROM },
    ),
  ),
  addresses: Addresses,
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one call may take.' })),
  poll: Poll,
});

export type AwsSettings = Static<typeof schema>;

/** The instances of one account in one region. */
function createAws(settings: AwsSettings, domain: string | undefined): System {
  const { nameFrom = DEFAULT_NAME_FROM, addresses = DEFAULT_ADDRESSES, timeout = DEFAULT_TIMEOUT } = settings;
  const ec2 = new Ec2({ ...settings, timeout: parseDuration(timeout) });

  async function describe(filters?: Filter[]): Promise<Map<string | undefined, FoundMachine>> {
    const machines = new Map<string | undefined, FoundMachine>();
    for await (const instance of ec2.instances(filters)) {
      machines.set(instance.InstanceId, readInstance(instance, { nameFrom, addresses, domain }));
    }
    return machines;
  }

  /** By filter, because among `InstanceIds` one that is unknown fails the call. */
  async function findAll(ids: string[]): Promise<(FoundMachine | undefined)[]> {
    const machines = await describe([{ Name: 'instance-id', Values: [...new Set(ids)] }]);
    return ids.map((id) => machines.get(id));
  }

  const { inventory, witness } = inventoryAndWitnessOf({
    idForm: /^i-[0-9a-f]{8,17}$/,
    lag: 5 * MINUTE,
    list: async () => livingAmong([...(await describe()).values()]),
    find: batched(findAll, FINDS),
  });

  return {
    poll: pollOf(settings),
    inventory,
    witness,
    check: () =>
      checkInventory(inventory, {
        failing: "check `region`, and the AWS credentials in sexton's environment",
        empty: 'check `region` and the account: an instance that is elsewhere passes for gone',
        nameless: 'set `nameFrom` to a tag that holds the host name, or to privateDnsName',
      }),
    close: () => ec2.close(),
  };
}

export const aws: SystemType<typeof schema> = {
  type: 'aws',
  schema,
  holdsKeys: false,
  testifies: true,
  lists: true,
  create: (settings, { domain }) => createAws(settings, domain),
};
