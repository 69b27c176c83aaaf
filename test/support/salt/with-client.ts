import { onTestFinished } from 'vitest';
import { Salt, type SaltSettings } from '../../../src/systems/salt/index.js';
import { type FakeSaltOptions, startFakeSalt } from './fake-master.js';

/** A fake master with the living minion web1, and a client for it. Both end with the test. */
export async function fakeWithClient(settings: Partial<SaltSettings> = {}, options: FakeSaltOptions = {}) {
  const master = await startFakeSalt(options);
  master.addMinion('web1', { alive: true, addresses: ['192.0.2.11'] });
  const salt = new Salt({ ...master.settings, ...settings });
  onTestFinished(async () => {
    await salt.close();
    await master.close();
  });
  return { master, salt };
}
