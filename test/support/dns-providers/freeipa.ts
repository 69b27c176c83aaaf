import { startFakeIpa } from '../freeipa/fake-server.js';
import type { DnsServerKind } from './server.js';

export const freeipa: DnsServerKind = {
  name: 'a fake FreeIPA',
  async start(zones) {
    const { settings, directory, faults, counts, close } = await startFakeIpa(zones);
    return {
      settings,
      plant: async (_zone, records) => directory.plant(...records),
      list: async (zone) => directory.records(zone),
      setLying(isLying) {
        faults.isLying = isLying;
      },
      swallowed: () => counts.swallowed,
      close,
    };
  },
};
