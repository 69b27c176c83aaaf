import { type Bind, startBind } from '../scripts/lab/bind.js';
import { reverseName } from '../src/model/addresses.js';
import { SECOND } from '../src/model/time.js';
import { type Sexton, ZONES } from './contenders.js';
import { postAll } from './load.js';
import { until } from './programs.js';

const CONNECTIONS = 64;

export interface Machine {
  name: string;
  address: string;
}

export function fleetOf(size: number, zone = ZONES.forward): Machine[] {
  return Array.from({ length: size }, (_, n) => ({
    name: `node${n}.${zone}`,
    address: `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`,
  }));
}

export function deathOf({ name, address }: Machine): object {
  const label = name.replaceAll('.', '-');
  return {
    type: 'instance.destroyed',
    id: `e-${label}`,
    name,
    instanceId: `i-${label}`,
    addresses: [address],
  };
}

/** Gives each machine an A record and a PTR in a BIND of its own. `clean` must leave both zones empty. */
export async function withFleetInDns<T>(fleet: Machine[], clean: (bind: Bind) => Promise<T>): Promise<T> {
  const bind = await startBind({
    zones: {
      [ZONES.forward]: fleet.map(({ name, address }) => `${name}. A ${address}`),
      [ZONES.reverse]: fleet.map(({ name, address }) => `${reverseName(address)}. PTR ${name}.`),
    },
  });
  try {
    const outcome = await clean(bind);
    const left = [...(await bind.records(ZONES.forward)), ...(await bind.records(ZONES.reverse))];
    if (left.length > 0) throw new Error(`${left.length} records are left, such as ${left[0]}`);
    return outcome;
  } finally {
    await bind.destroy();
  }
}

/** One request a machine. */
export function announceDeaths(url: string, fleet: Machine[]): Promise<void> {
  return postAll(url, fleet.map(deathOf), CONNECTIONS);
}

export async function buryAll(sexton: Sexton, fleet: Machine[]): Promise<void> {
  await announceDeaths(sexton.url, fleet);
  await until('the work to end', async () => (await sexton.status()).pending === 0);
}

export async function secondsTakenBy(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / SECOND;
}
