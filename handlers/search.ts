import type { Clue } from '../src/contracts/handler.js';

/** What a system knows of the machine under one of its names. */
interface ListedMachine {
  name: string;
  addresses?: string[];
  instanceId?: string;
}

export function namesWith({ address, instanceId = '' }: Clue, machines: ListedMachine[]): string[] {
  const hasIt = (machine: ListedMachine): boolean | undefined =>
    address === undefined
      ? machine.instanceId?.toLowerCase() === instanceId.toLowerCase()
      : machine.addresses?.includes(address);
  return machines.filter(hasIt).map(({ name }) => name);
}
