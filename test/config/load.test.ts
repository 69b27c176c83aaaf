import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { starterConfig } from '../../src/config/starter.js';
import { scratchFolder } from '../support/config.js';

const FULL_PATH = 'test/fixtures/config/full.yaml';
const FULL = readFileSync(FULL_PATH, 'utf8');
const ENVIRONMENT = {
  SEXTON_TOKEN: 'admin-token',
  OPS_TOKEN: 'ops-token',
  TSIG: 'c2VjcmV0',
  N: '7',
  NO: 'false',
};

function load(text: string | Buffer, folder = scratchFolder()) {
  const path = join(folder, 'sexton.yaml');
  writeFileSync(path, text);
  return loadConfig(path, catalog, ENVIRONMENT);
}

/** Each as `LINE: problem`. */
function problemsIn(text: string): string[] {
  try {
    load(text);
    return [];
  } catch (error) {
    return error.problems.map((problem) => problem.replace(/^.*?sexton\.yaml:/, ''));
  }
}

describe('a config', () => {
  it('has a default for all but its systems, sources and handlers', () => {
    const folder = scratchFolder();
    expect(load('{}', folder)).toEqual({
      listen: '127.0.0.1:8470',
      dataDir: join(folder, 'data'),
      allowEviction: false,
      allowNoPersistence: false,
      programEnvironment: expect.any(Object),
      dryRun: false,
      protect: [],
      brake: { per: '10m' },
      patience: '15m',
      bootWindow: '1h',
      retry: { first: '1s', max: '30s', for: '24h' },
      backlog: 1_000_000,
      eventsPerName: 500,
      log: { level: 'info', format: 'auto' },
      sweep: { inventory: [], scope: [], apply: false, grace: '1h' },
      systems: [],
      sources: [],
      handlers: [],
      secrets: [],
    });
  });

  it("reads paths from the file's folder", () => {
    const { dataDir, systems } = loadConfig(FULL_PATH, catalog, ENVIRONMENT);
    expect(dataDir).toBe(resolve('test/fixtures/config/state'));
    expect(systems[1].settings.ca).toBe(resolve('test/fixtures/config/ca.pem'));
  });

  it('reads text, numbers and switches from the environment', () => {
    const config = load('adminToken: a-${N}-$${N}\nbacklog: ${N}\ndryRun: ${NO}');
    expect(config).toMatchObject({ adminToken: 'a-7-${N}', backlog: 7, dryRun: false });
  });

  it('keeps a token that looks like a number, and takes one value for a list', () => {
    expect(load('adminToken: 0012\nprotect: ns1')).toMatchObject({ adminToken: '0012', protect: ['ns1'] });
  });

  it.each([
    ['CRLF', FULL.replaceAll('\n', '\r\n')],
    ['CR', FULL.replaceAll('\n', '\r')],
    ['a byte-order mark', `\ufeff${FULL}`],
    ['UTF-16', Buffer.from(`\ufeff${FULL}`, 'utf16le')],
    [
      "a web page's no-break spaces",
      FULL.replace(/^( *[\w]+): /gm, '$1:\u00a0').replaceAll('\n ', '\n\u00a0'),
    ],
  ])('loads the same with %s', (_, text) => {
    const folder = scratchFolder();
    expect(load(text, folder)).toEqual(load(FULL, folder));
  });

  it('loads as "sexton init" writes it, in dry run and with fresh tokens', () => {
    const [one, two] = [load(starterConfig({})), load(starterConfig({}))];
    expect(one.dryRun).toBe(true);
    expect(new Set([...one.secrets, ...two.secrets]).size).toBe(4);
  });

  it('loads as it is shipped for Docker', () => {
    expect(loadConfig('deploy/docker/sexton.yaml', catalog, ENVIRONMENT)).toMatchObject({ dryRun: true });
  });
});

describe('a faulty config', () => {
  it.each([
    ['dryRun: true', 'dry_run: true', '8: dry_run: unknown key; did you mean "dryRun"?'],
    ['ttl: 60', 'life: 60', '42: handlers.dns.life: unknown key; the keys here are type, system'],
    ['${TSIG}', '${UNSET}', '19: systems.bind.tsig.secret: the environment variable UNSET is not set'],
    ['${SEXTON_TOKEN}', '${SEXTON_TOKEN:-x}', '6: adminToken: only ${NAME} reads the environment'],
    ['"${TSIG}"', '${TSIG}', '19: this is not valid YAML; put a value in quotes'],
    ['"${TSIG}"', 'a-b', '19: systems.bind.tsig.secret: is not in the right form. In base64'],
    ['dryRun: true', 'dryRun: maybe', '8: dryRun: must be true or false'],
    ['dryRun: true', 'dryRun: true\ndryRun: false', '9: dryRun: is given twice, on lines 8 and 9'],
    ['machines: 20', 'machines: many', '10: brake.machines: must be a whole number'],
    ['machines: 20', 'machines:20', '10: inside { }, a colon needs a space after it'],
    ['per: 5m', 'per: 0', '10: brake.per: must be more than 0'],
    ['deadline: 1m', 'deadline: 30d', '51: handlers.cache.deadline: must be more than 0, and at most 24d'],
    ['patience: 30m', 'patience: soon', '11: patience: "soon" is not a duration'],
    ['"ns*.example.test"', '*.example.test', '9: a value that starts with "*" needs quotes'],
    ['192.0.2.0/29', '192.0.2/29', '9: protect.1: "192.0.2" is not an IPv4 or IPv6 address'],
    ['- example.test', '- example test', '40: handlers.dns.zones.0: "example test" is not a zone name'],
    ['    type: rfc2136', '\ttype: rfc2136', '17: indent with spaces'],
    ['type: rfc2136', 'type: bind', '17: systems.bind.type: "bind" is not one of rfc2136'],
    ['    username: sexton\n', '', '21: systems.salt.username: is missing'],
    ['  ops:', '  operator:', '30: sources.operator: this name is kept'],
    ['  ops:', '  a/b:', '30: sources.a/b: a name may hold'],
    ['whsec_bmV3LXNlY3JldA==', '" "', '30: sources.ops: a token or secret is blank'],
    ['whsec_bmV3LXNlY3JldA==', 'whsec_', '30: sources.ops: what follows "whsec_" in a secret must be base64'],
    ['system: bind', 'system: bond', '38: handlers.dns.system: there is no system named "bond"'],
    ['system: bind', 'system: salt', '38: handlers.dns.system: salt is of type salt, and dns needs rfc2136'],
    ['after: [dns]', 'after: [dsn]', '50: handlers.cache.after: there is no handler named "dsn"'],
  ])('is refused at its line when %j becomes %j', (good, bad, problem) => {
    expect(problemsIn(FULL.replace(good, () => bad)).map((found) => found.slice(0, problem.length))).toEqual([
      problem,
    ]);
  });

  it('names each handler in a cycle of `after`', () => {
    expect(problemsIn(FULL.replace('ttl: 60', 'after: cache'))).toEqual([
      '42: handlers.dns.after: it would wait for itself',
      '50: handlers.cache.after: it would wait for itself',
    ]);
  });

  it('has several problems listed at once, on the right lines under CRLF', () => {
    expect(problemsIn('\ufeff# mine\r\nlisten: here\r\n\r\nbacklog: 0\r\n')).toEqual([
      expect.stringMatching(/^2: listen: /),
      expect.stringMatching(/^4: backlog: /),
    ]);
  });

  it('has a source that anyone could post to refused', () => {
    expect(problemsIn('sources: {ops: {type: generic}}')).toEqual([
      expect.stringContaining('it needs a "token"'),
    ]);
  });

  it.each([
    'adminToken: *hunter2',
    'adminToken: |hunter2',
    'adminToken: !hunter2 x',
    'adminToken: "hunter2',
    'adminToken: "\\Uhunter22"',
    'adminToken: hunter2: x',
    'adminToken: a${hunter2!}',
    'adminToken: {hunter2: x}',
    'admin_token: hunter2',
    'redis: http://:hunter2@redis',
    'sources: {ops: {type: generic, token:hunter2}}',
    'sources: {ops: {type: generic, token: a,hunter2}}',
    'systems: {b: {type: rfc2136, server: ns, tsig: {name: k, secret: hunter2}}}',
    'systems: {s: {type: salt, url: "https://u:hunter2@salt", username: u, password: p}}',
  ])('does not have the secret in %j repeated', (text) => {
    expect(problemsIn(text)).toEqual([expect.not.stringContaining('hunter2')]);
  });

  it('that is missing points to "sexton init"', () => {
    expect(() => loadConfig(join(scratchFolder(), 'none.yaml'), catalog)).toThrow('"sexton init" writes one');
  });
});
