import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Deployment, Victim } from './deployment.js';
import type { Mode } from './gate.js';
import { type Fault, labelOf, SYSTEMS, type SystemName } from './schedule.js';
import type { Senders } from './senders.js';
import type { Stage, WatchedSystem } from './stage.js';

export interface Scene extends Stage {
  systems: Record<SystemName, WatchedSystem>;
  deployment: Deployment;
  senders: Senders;
  /** Ends the run. */
  signal: AbortSignal;
}

/** Waits until the condition holds. It throws if the run ends first. */
export async function until(signal: AbortSignal, holds: () => boolean | Promise<boolean>): Promise<void> {
  while (!(await holds())) await sleep(50, undefined, { signal });
}

/** Resolves once the fault has struck and is over. However busy the machine is, it cannot miss. */
export async function inflict(fault: Fault, scene: Scene): Promise<void> {
  const { chronicle, signal } = scene;
  await sleep(fault.after, undefined, { signal });
  await (fault.target in scene.systems ? afflictSystem(fault, scene) : afflictProcess(fault, scene));
  chronicle.note('fault', `${labelOf(fault)} is over`);
}

async function afflictSystem(fault: Fault, { systems, chronicle, signal }: Scene): Promise<void> {
  const { gate } = systems[fault.target as SystemName];
  const strikes = chronicle.countOf(labelOf(fault));
  chronicle.note('fault', labelOf(fault));
  gate.mode = fault.kind as Mode;
  await sleep(fault.lasts, undefined, { signal });
  await until(signal, () => chronicle.countOf(labelOf(fault)) > strikes);
  gate.mode = undefined;
}

async function afflictProcess(fault: Fault, scene: Scene): Promise<void> {
  const { chronicle, deployment, signal } = scene;
  const victim = await atTheWorstMoment(fault, scene);
  chronicle.note('fault', labelOf(fault));
  const outage = () => sleep(fault.lasts, undefined, { signal });

  if (fault.kind === 'kill') {
    await victim.kill();
    await outage();
    await victim.start();
  } else if (fault.kind === 'pause') {
    victim.signal('SIGSTOP');
    await outage().finally(() => victim.signal('SIGCONT'));
  } else {
    await until(signal, async () => (await deployment.redis.client.client('KILL', 'TYPE', 'normal')) > 0);
  }
  chronicle.count(labelOf(fault));
}

/** Intake as an event is sent, Redis just after one is acknowledged, and a worker between a write and its read-back. */
async function atTheWorstMoment({ target }: Fault, scene: Scene): Promise<Victim> {
  const { deployment, senders, systems, signal } = scene;
  if (target === 'intake') return once(senders, 'send', { signal }).then(() => deployment.intake);
  if (target === 'redis') return once(senders, 'acknowledge', { signal }).then(() => deployment.redis);
  const [worker] = await Promise.race(SYSTEMS.map((name) => once(systems[name].gate, 'write', { signal })));
  return deployment.workers[worker];
}
