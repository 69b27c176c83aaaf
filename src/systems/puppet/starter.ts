import { resolve } from 'node:path';
import type { Starter } from '../../contracts/starter.js';
import { protectionOf, readablePathOf, secretPathOf, urlOf } from '../starters.js';

interface Options {
  puppet: string;
  puppetSsl?: string;
  puppetdb?: string;
}

const SSL_FOLDER = 'puppet';

export const starter: Starter<Options> = {
  options: [
    ['--puppet <server>', 'the Puppet CA, as a host or a URL'],
    ['--puppet-ssl <folder>', `a folder with ca.pem, sexton.pem and sexton.key (default: ${SSL_FOLDER})`],
    ['--puppetdb <server>', 'PuppetDB, as a host or a URL'],
  ],

  partFor({ puppet, puppetSsl = SSL_FOLDER, puppetdb }) {
    const url = urlOf('--puppet', puppet, { scheme: 'https', port: 8140 });
    const db = puppetdb && urlOf('--puppetdb', puppetdb, { scheme: 'https', port: 8081 });
    const files = {
      ca: readablePathOf('--puppet-ssl, for ca.pem', resolve(puppetSsl, 'ca.pem')),
      cert: readablePathOf('--puppet-ssl, for sexton.pem', resolve(puppetSsl, 'sexton.pem')),
      key: secretPathOf('--puppet-ssl, for sexton.key', resolve(puppetSsl, 'sexton.key')),
    };
    return {
      systems: { puppet: { type: 'puppet', url, ...files, puppetdb: db } },
      handlers: { certificate: { type: 'puppet-node', system: 'puppet' } },
      protect: [url, ...(db ? [db] : [])].flatMap(protectionOf),
      notes: db ? [] : ['Without --puppetdb, Puppet cannot show that a machine still runs.'],
    };
  },
};
