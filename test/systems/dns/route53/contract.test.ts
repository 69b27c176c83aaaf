import { afterAll, describe } from 'vitest';
import type { DnsProvider } from '../../../../src/systems/dns/provider.js';
import { route53 } from '../../../../src/systems/dns/route53/index.js';
import { scenarios } from '../../../scenarios/dns-providers.js';
import { fakeRoute53 } from '../../../support/dns-providers/route53-fake.js';
import { moto } from '../../../support/dns-providers/route53-moto.js';
import { stageOn } from '../../../support/dns-providers/stage.js';
import { surroundingsInMemory } from '../../../support/route53/world.js';
import { cleanUpContract } from '../contract-clean-up.js';
import { clientContract } from '../contract-client.js';

describe.each([fakeRoute53, moto].map((kind) => [kind.name, kind] as const))('on %s', (_name, kind) => {
  const stage = stageOn(kind);
  // The stage's own client has no shelf, and this one makes no change that it cannot note.
  let client: DnsProvider | undefined;
  const provider = () => (client ??= route53.create(stage.server().settings, surroundingsInMemory()));
  afterAll(() => client?.close());

  describe('the client', () => clientContract({ ...stage, provider }));
  describe('the dns handler', () => cleanUpContract(stage));
  describe('the service', () => scenarios(stage));
});
