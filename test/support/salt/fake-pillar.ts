import { setTimeout as sleep } from 'node:timers/promises';
import type { SaltCall } from '../../../src/systems/salt/calls.js';
import { type MinionValues, valueAtKey } from '../../../src/systems/salt/refresh/values.js';
import type { FakeSalt } from './fake-master.js';

export const RENDER_ERROR = "Rendering SLS 'common' failed. Please see master log for details.";

/** Gives a fake master the functions that refresh and read pillar, grains and mine, with Salt's traps. */
export class FakePillar {
  /** What the master renders for a minion. A throw is a render error. */
  render: (id: string) => MinionValues = () => ({});
  /** In milliseconds. */
  renderTime = 0;
  /** Minions that answer a ping, and then no job. */
  readonly deaf = new Set<string>();
  /** The targets of each `saltutil.refresh_pillar`, in order. */
  readonly refreshes: string[][] = [];
  /** How often a minion began to render while it was rendering already. */
  overlaps = 0;
  private readonly memory = new Map<string, MinionValues>();
  private readonly rendering = new Map<string, Set<Promise<void>>>();

  constructor(readonly master: FakeSalt) {
    this.onMinions('saltutil.refresh_pillar', (id, call) => this.refresh(id, call));
    this.onMinions('pillar.item', (id, call) => pick(this.memoryOf(id), call));
    this.onMinions('saltutil.refresh_grains', (id, { kwarg }) => {
      if ((kwarg as MinionValues)?.refresh_pillar !== false) this.startRender(id);
      return true;
    });
    this.onMinions('grains.item', (id, call) => pick({ id }, call));

    const updated = new Set<string>();
    this.onMinions('mine.valid', () => ({ 'test.ping': [] }));
    this.onMinions('mine.update', (id) => updated.add(id).has(id));
    master.define('mine.get', ({ kwarg }) => {
      const ids = master.fleet.targets(kwarg as MinionValues).filter((id) => updated.has(id));
      return Object.fromEntries(ids.map((id) => [id, true]));
    });
  }

  /** Makes every render fail from now on. */
  break(): void {
    this.render = () => {
      throw new Error(RENDER_ERROR);
    };
  }

  memoryOf(id: string): MinionValues {
    return this.memory.get(id) ?? {};
  }

  /** A refresh that nobody waits for. It renders what the master has now, and takes effect after `delay`. */
  startRender(id: string, delay: Promise<unknown> = sleep(this.renderTime)): void {
    const underWay = this.rendering.get(id) ?? new Set();
    if (underWay.size > 0) this.overlaps++;
    const pillar = this.compile(id);
    const render = delay.then(() => {
      this.memory.set(id, pillar);
      underWay.delete(render);
    });
    this.rendering.set(id, underWay.add(render));
  }

  private compile(id: string): MinionValues {
    try {
      return this.render(id);
    } catch (error) {
      return { _errors: [(error as Error).message] };
    }
  }

  /** True once any render ends, good or bad, its own or not; and true when it tires of waiting. */
  private async refresh(id: string, { kwarg }: SaltCall): Promise<true> {
    const { wait = false, timeout = 30 } = (kwarg ?? {}) as { wait?: boolean; timeout?: number };
    this.startRender(id);
    if (!wait) return true;
    await Promise.race([...(this.rendering.get(id) ?? []), sleep(timeout * 1000 + 5, 0, { ref: false })]);
    return true;
  }

  private onMinions(fun: string, run: (id: string, call: SaltCall) => unknown): void {
    this.master.define(fun, async (call) => {
      const { fleet } = this.master;
      const ids = fleet.targets(call);
      if (fun === 'saltutil.refresh_pillar' && ids.length > 0) this.refreshes.push(ids);
      const answers = (id: string) => fleet.alive.has(id) && !this.deaf.has(id);
      const returns = ids.map(async (id) => [id, answers(id) && (await run(id, call))]);
      return Object.fromEntries(await Promise.all(returns));
    });
  }
}

function pick(values: MinionValues, { arg = [] }: SaltCall): MinionValues {
  return Object.fromEntries((arg as string[]).map((key) => [key, valueAtKey(values, key)]));
}
