import { resolve } from 'node:path';
import type { Starter } from '../../src/contracts/starter.js';
import { protectionOf, urlOf } from '../../src/systems/starters.js';

const USER = 'sexton';

/** The `http` handler's recipe for Icinga 2, as docs/systems/http.md has it. */
function recipe(server: string, username: string, ca: string | undefined) {
  const hosts = `${server}/v1/objects/hosts`;
  return {
    type: 'http',
    username,
    password: '${ICINGA_PASSWORD}',
    ca,
    // A host may be there by its short name and by its full one, and a version is no machine's id.
    severalPerMachine: true,
    // Unlike a name in the path, a filter can ignore letter case, and gets a 404 only if the right is missing.
    find: {
      url: `${hosts}?filter=host.name.lower()=="{{name}}"&attrs=address&attrs=address6&attrs=version&attrs=package`,
      select: 'results',
      fields: { id: 'attrs.version', addresses: ['attrs.address', 'attrs.address6'] },
    },
    // A proxy may drop the body of a DELETE, and without its filter this would mean every host.
    remove: {
      method: 'POST',
      url: hosts,
      headers: { 'X-HTTP-Method-Override': 'DELETE' },
      body: {
        filter: 'host.name == n && host.version == v',
        filter_vars: { n: '{{name}}', v: '{{id}}' },
        cascade: true,
      },
      only: { 'attrs.package': '_api' },
    },
    list: { url: `${hosts}?attrs=address&attrs=address6&attrs=version` },
    rights: { remove: { method: 'DELETE', url: `${hosts}?filter=false` } },
  };
}

export const starter: Starter<{ icinga: string; icingaUser?: string; icingaCa?: string }> = {
  options: [
    ['--icinga <server>', "Icinga 2's API, as a host or a URL"],
    ['--icinga-user <name>', `its API user (default: ${USER})`],
    ['--icinga-ca <file>', "the authority behind the server's certificate"],
  ],

  partFor({ icinga, icingaUser, icingaCa }) {
    const url = urlOf('--icinga', icinga, { scheme: 'https', port: 5665 }).replace(/(\/v1)?\/*$/, '');
    return {
      handlers: { icinga: recipe(url, icingaUser || USER, icingaCa && resolve(icingaCa)) },
      protect: protectionOf(url),
      variables: ['ICINGA_PASSWORD'],
      notes: ["Give Icinga's API user the permissions objects/query/Host and objects/delete/Host."],
    };
  },
};
