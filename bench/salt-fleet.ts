import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type RealSalt, startRealSalt } from '../scripts/lab/salt/real-master.js';
import { Salt } from '../src/systems/salt/index.js';

export const MINIONS = Array.from({ length: 1000 }, (_, n) => `node${n}.example.test`);

/** Fires salt-cloud's event for each minion, as fast as the bus takes them. */
const DESTROYING_RUNNER = `
import salt.utils.event

def destroy(names):
    with salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=False) as bus:
        for name in names:
            bus.fire_event({"name": name, "event": "destroyed instance"}, f"salt/cloud/{name}/destroyed")
    return True
`;

export interface Fleet {
  master: RealSalt;
  destroy(names: string[]): Promise<unknown>;
  /** The minions that still have cached data. */
  uncleaned(): string[];
}

/** Runs `work` on a real master whose minions are all dead, with this reactor rule if one is given. */
export async function withDeadFleet<T>(
  rule: string | undefined,
  work: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  const master = await startRealSalt({
    runner: true,
    morePermissions: [{ '@runner': ['bench.destroy$'] }],
    masterConfig(root) {
      mkdirSync(join(root, 'runners'), { recursive: true });
      writeFileSync(join(root, 'runners', 'bench.py'), DESTROYING_RUNNER);
      if (rule === undefined) return {};
      writeFileSync(join(root, 'rule.sls'), rule);
      return { reactor: [{ 'salt/cloud/*/destroyed': [join(root, 'rule.sls')] }] };
    },
  });
  const client = new Salt(master.settings);
  try {
    for (const name of MINIONS) await master.addMinion(name);
    return await work({
      master,
      destroy: (names) => client.api.run([{ client: 'runner', fun: 'bench.destroy', kwarg: { names } }]),
      uncleaned: () => MINIONS.filter((name) => master.cacheOf(name).length > 0),
    });
  } finally {
    await client.close();
    await master.close();
  }
}
