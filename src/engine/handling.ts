import type { Tenure } from '../async/fence.js';
import type { Claim } from '../model/events.js';
import type { HostRecord } from '../model/host.js';
import { fold } from '../model/ledger/fold.js';
import { isOpen } from '../model/results.js';
import { nextTask, type Task } from '../model/tasks.js';
import type { Hosts } from '../store/hosts.js';
import { Attempt, type Setting } from './attempt.js';
import type { Commit, Conclusion, Craft } from './craft.js';
import type { GuardedPlan } from './guards.js';
import { identifier } from './identify.js';
import { restoring } from './restoring.js';

/** What all handlers work with. */
export type Bench = Omit<Setting, 'running'>;

export function benchOn(
  hosts: Hosts,
  domain: string | undefined,
  rules: Pick<Setting, 'policy' | 'now' | 'observer'>,
): Bench {
  return {
    context: { holdersOf: async (name) => fold((await hosts.read(name)).events).holders },
    identify: identifier(hosts, domain),
    journalOf: (name) => hosts.journal(name),
    policy: rules.policy,
    now: rules.now,
    observer: rules.observer,
  };
}

export function handlerCraft(setting: Setting): Craft {
  const { running } = setting;

  async function conclude(host: HostRecord, task: Task, commit: Commit, tenure: Tenure): Promise<Conclusion> {
    const [claim] = task.claims;
    const result = await new Attempt(host, task, settingFor(claim, setting), commit).run(tenure);
    // A claim that is still in doubt has retired nobody, so it settles nobody's retirement.
    const settles = task.doubt === undefined && !isOpen(result.status);
    return { result, receipts: settles ? task.receipts : [] };
  }

  return {
    name: running.name,
    followers: running.followers,
    concurrency: running.concurrency,
    next(host, visited) {
      const task = nextTask(host, running, visited);
      if (!task) return undefined;
      const claims = task.claims.map(({ id }) => id);
      return {
        claims,
        run: async (commit, tenure) => ('result' in task ? task : conclude(host, task, commit, tenure)),
      };
    },
  };
}

/** The guarded plan that a claim would get now, if it were stored. Nothing is written anywhere. */
export async function preview(host: HostRecord, claim: Claim, setting: Setting): Promise<GuardedPlan> {
  const others = new Set(host.events.map(({ id }) => id));
  const supposed = { ...host, events: [...host.events, claim] };
  const task = nextTask(supposed, setting.running, others);
  if (!task || 'result' in task) return { changes: [], skip: task?.result.reason };
  const refuse: Commit = async () => false;
  return new Attempt(supposed, task, settingFor(claim, setting), refuse).preview();
}

function settingFor(claim: Claim, setting: Setting): Setting {
  return claim.restores ? restoring(claim, setting) : setting;
}
