// Deliberate bugs, which show that the simulation's checks can fail. Each wraps a part of the service from outside:
//   node --import ./dist/scripts/lab/sabotage.js?no-read-back dist/src/cli/main.js serve

import { catalog } from '../../src/app/catalog.js';
import type { Handler } from '../../src/contracts/handler.js';
import { Intake } from '../../src/engine/intake/intake.js';
import { newEventId } from '../../src/model/ids.js';
import { MachineIndex } from '../../src/model/ledger/machine-index.js';

const BUGS = {
  'death-hits-newest': aimDeathsAtNewestMachine,
  'no-read-back': skipReadBack,
  'death-not-stored': dropDeaths,
};

export type Sabotage = keyof typeof BUGS;

BUGS[new URL(import.meta.url).search.slice(1) as Sabotage]();

/** Events count in the order of their arrival, and a death falls on whoever holds the name by then. */
function aimDeathsAtNewestMachine(): void {
  const { accept } = Intake.prototype;
  Intake.prototype.accept = function (origin, events, ...rest) {
    const asArrived = events.map((event) => ({ ...event, time: Date.now() }));
    return accept.call(this, origin, asArrived, ...rest);
  };

  const { withIdOf } = MachineIndex.prototype;
  MachineIndex.prototype.withIdOf = function (claim) {
    return claim.type === 'instance.destroyed' ? this.holders.at(-1) : withIdOf.call(this, claim);
  };
}

/** A system's OK is believed: the plan that follows an apply is always empty. */
function skipReadBack(): void {
  function believing(handler: Handler): Handler {
    const plan = handler.plan.bind(handler);
    const apply = handler.apply.bind(handler);
    const hostsByChange = new Map<string, string>();
    const justApplied = new Set<string | undefined>();

    handler.plan = async (host, ...rest) => {
      const real = await plan(host, ...rest);
      for (const { key } of real.changes) hostsByChange.set(key, host.name);
      return justApplied.delete(host.name) ? { ...real, changes: [] } : real;
    };
    handler.apply = async (changes, ...rest) => {
      await apply(changes, ...rest);
      for (const { key } of changes) justApplied.add(hostsByChange.get(key));
    };
    return handler;
  }

  for (const type of catalog.handlers) {
    const { create } = type;
    type.create = (...parts) => believing(create(...parts));
  }
}

/** A death is acknowledged and not stored. */
function dropDeaths(): void {
  const { accept } = Intake.prototype;
  Intake.prototype.accept = async function (origin, events, ...rest) {
    if (events[0]?.type !== 'instance.destroyed') return accept.call(this, origin, events, ...rest);
    return events.map(({ name = null, instanceId = null, addresses }) => ({
      id: newEventId(Date.now()),
      type: 'instance.destroyed',
      name,
      instanceId,
      addresses,
      status: 'pending',
      duplicate: false,
    }));
  };
}
