import { shared } from '../../async/batch.js';
import type { Inventory, LivingMachine } from '../../contracts/inventory.js';
import type { System } from '../../contracts/system.js';
import type { Subject, Testimony } from '../../contracts/witness.js';
import { areComparableIds } from '../../model/ids.js';
import { allAddressesOf, areForeign, type Machine } from '../../model/ledger/machine.js';
import { type Advice, checkInventory } from './check.js';
import { Roll } from './roll.js';

/** A system that can only give its whole list. It is read afresh for each batch of calls. */
export function listedSystem(
  read: () => Promise<LivingMachine[]>,
  poll: number | undefined,
  advice: Advice,
): System {
  const roll = shared(async () => new Roll(await read()));
  const inventory: Inventory = {
    list: async () => [...(await roll()).machines],
    async find(instanceId) {
      const machine = (await roll()).withId(instanceId);
      return machine && { ...machine, isGone: false };
    },
  };
  return {
    poll,
    inventory,
    witness: { testify: async (subject) => testimonyOf(await roll(), subject) },
    check: () => checkInventory(inventory, advice),
    close: async () => {},
  };
}

function testimonyOf(roll: Roll, { name, machine }: Subject): Testimony {
  const [first] = roll.machines;
  if (!first) return { answer: 'unknown', reason: 'its list is empty' };

  const listedId = machine.instanceIds.find((id) => roll.withId(id));
  if (listedId !== undefined) return { answer: 'present', reason: `${listedId} is in its list` };
  if (!roll.hasNames && !hasComparableId(first, machine)) {
    return { answer: 'unknown', reason: `its list holds only ids, and ${name} has none of that kind` };
  }

  const namesakes = roll.named(name);
  if (namesakes.length === 0) return { answer: 'absent', reason: `${name} is not in its list` };
  return namesakes.every((entry) => isAnother(entry, machine))
    ? { answer: 'absent', reason: `the ${name} in its list is another machine` }
    : { answer: 'present', reason: `${name} is in its list` };
}

/** For an entry that has none of the machine's ids. */
function isAnother(entry: LivingMachine, machine: Machine): boolean {
  return hasComparableId(entry, machine) || areForeign(entry, { addresses: allAddressesOf(machine) });
}

function hasComparableId({ instanceId }: LivingMachine, machine: Machine): boolean {
  return instanceId !== undefined && machine.instanceIds.some((id) => areComparableIds(id, instanceId));
}
