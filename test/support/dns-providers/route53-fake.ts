import { startFakeRoute53 } from '../route53/fake.js';
import type { DnsServerKind } from './server.js';

export const fakeRoute53: DnsServerKind = {
  name: 'a fake Route 53',
  async start(zones) {
    const fake = await startFakeRoute53(zones);
    let isLying = false;
    let swallowed = 0;
    fake.intercept = ({ changes }, serve) => {
      if (!isLying || changes.length === 0) return serve();
      swallowed++;
      return fake.acknowledge();
    };
    return {
      settings: fake.settings,
      plant: async (zone, records) => fake.zone(zone).plant(...records),
      list: async (zone) => fake.zone(zone).records(),
      setLying(value) {
        isLying = value;
      },
      swallowed: () => swallowed,
      close: fake.close,
    };
  },
};
