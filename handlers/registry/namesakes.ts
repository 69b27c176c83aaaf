// A list that others keep may have several machines under one name, as NetBox has in different clusters.

import { meansAll } from '../plans.js';
import { identifiersOf, isSameMachine } from './ownership.js';
import type { Item, ItemFacts, ItemPlan, ItemScope, Registry } from './registry.js';

const SEVERAL = 'entries under this name show several machines';

export interface Decided<Raw> {
  item: Item<Raw>;
  scope: ItemScope;
  plan: ItemPlan;
}

/** Where the items show several machines, the name alone does not say which of them died. */
export function sparingNamesakes<Raw>(all: Decided<Raw>[], registry: Registry<Raw>): Decided<Raw>[] {
  if (registry.isSelfRegistered) return all;

  // One machine may well have an item for each of its addresses, unless the registry says otherwise.
  function differ(one: ItemFacts, { instanceId, addresses = [] }: ItemFacts): boolean {
    const known = { instanceIds: instanceId ? [instanceId] : [], addresses };
    return registry.hasOneItemEach
      ? !isSameMachine(one, known)
      : isSameMachine(one, { ...known, addresses: [] }) === false;
  }

  function hasNamesake({ item, scope: { host } }: Decided<Raw>): boolean {
    // It has passed the guards already, and its removal is only being tried again.
    if (host.journalled.some(({ key }) => key === item.key)) return false;
    // What this work has removed counts too, or the one that stayed would next pass for the only one.
    const others = [...all.map((each) => each.item), ...host.journalled];
    return others.some((other) => other !== item && differ(item, other));
  }

  // A hold is for the whole plan, and would keep the dead machine's own items too.
  const hasFoundOwn = all.some((each) => isTied(each) || each.scope.host.journalled.length > 0);

  return all.map((decided) => {
    const { plan, scope } = decided;
    const goesByName = plan.action === 'remove' && !isTied(decided) && !meansAll(scope.host, scope.identity);
    if (!goesByName || !hasNamesake(decided)) return decided;
    const spared: ItemPlan = hasFoundOwn
      ? { action: 'leave', why: `${SEVERAL}, and nothing ties this one to the dead one`, alive: plan.alive }
      : { ...plan, hold: plan.hold ?? `${SEVERAL}, and nothing tells which is the dead one` };
    return { ...decided, plan: spared };
  });
}

/** It is to go, for its id or its address. */
function isTied({ item, scope, plan }: Decided<unknown>): boolean {
  if (plan.action !== 'remove') return false;
  return plan.tied || isSameMachine(item, identifiersOf(scope.host.work.machines)) === true;
}
