import { isMapping } from '../../model/json.js';
import type { ChefApi } from './api.js';
import { isChefName } from './names.js';
import { RightsError } from './refusals.js';

export interface Admins {
  clients: Set<string>;
  /** The groups that the user may not read, whose clients are therefore missing. */
  unreadable: string[];
}

/** The clients in the `admins` group, or in a group within it. */
export async function readAdmins(api: ChefApi): Promise<Admins> {
  const admins: Admins = { clients: new Set(), unreadable: [] };
  // The loop also visits the groups that are added on the way, each once.
  const groups = new Set(['admins']);
  for (const name of groups) {
    try {
      const members = await readGroup(api, name);
      for (const client of members.clients) admins.clients.add(client);
      for (const group of members.groups) groups.add(group);
    } catch (error) {
      if (!(error instanceof RightsError)) throw error;
      admins.unreadable.push(name);
    }
  }
  return admins;
}

async function readGroup(api: ChefApi, name: string): Promise<{ clients: string[]; groups: string[] }> {
  const group = (await api.find(`groups/${name}`)) ?? { clients: [] };
  if (!isMapping(group) || !Array.isArray(group.clients)) {
    throw new Error(`Chef answered for the group ${name} with something other than a group`);
  }
  return { clients: namesIn(group.clients), groups: namesIn(group.groups) };
}

function namesIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((name) => typeof name === 'string' && isChefName(name)) : [];
}
