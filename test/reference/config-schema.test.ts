import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { catalog } from '../../src/app/catalog.js';
import { configJsonSchema } from '../../src/config/json-schema.js';
import { loadConfig } from '../../src/config/load.js';
import { starterConfig } from '../../src/config/starter.js';
import { starter as chef } from '../../src/systems/chef/starter.js';
import { starter as consul } from '../../src/systems/consul/starter.js';
import { starter as dns } from '../../src/systems/dns/starter.js';
import { starter as freeipa } from '../../src/systems/freeipa/starter.js';
import { starter as salt } from '../../src/systems/salt/starter.js';
import { scratchFolder } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { PAGES } from './pages.js';

const schema = JSON.parse(JSON.stringify(configJsonSchema(catalog)));
const validate = new Ajv({ allowUnionTypes: true, allErrors: true, code: { optimize: false } }).compile(
  schema,
);

function flawsIn(yaml: string) {
  validate(parse(yaml, { merge: true }));
  return (validate.errors ?? []).map(({ instancePath, message, params }) =>
    [instancePath, message, params.additionalProperty].join(' ').trim(),
  );
}

function load(yaml: string) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'token'), 'a-token\n');
  writeFileSync(join(folder, 'sexton.yaml'), yaml);
  return loadConfig(join(folder, 'sexton.yaml'), catalog, {
    N: '5',
    ON: 'true',
    LEVEL: 'warn',
    KEY: 'c2VjcmV0',
  });
}

const BIND = 'systems: {bind: {type: rfc2136, server: ns1, tsig: {name: k, secret: "${KEY}"}}}\n';

describe("the config's JSON Schema", () => {
  it.each([
    ['variables for numbers, switches and choices', 'backlog: ${N}\ndryRun: ${ON}\nlog: {level: "${LEVEL}"}'],
    ['a variable for text that has a pattern', BIND],
    ['quoted numbers and switches', 'backlog: "5"\ndryRun: "true"'],
    ['numbers for text', 'listen: 8470\npatience: 90\nadminToken: 0012'],
    [
      'one value for a list',
      `protect: ns1\n${BIND}handlers: {dns: {type: dns, system: bind, zones: a.test}}`,
    ],
    ['keys with no value', 'domain:\nbrake:\nprotect:\n  -\nlog:\n  level:\nhandlers:\nsystems:\n  bind:'],
    [
      'secrets from files',
      'adminToken: ${file:token}\nsources: {a: {type: generic, token: "${credential:token}"}}',
    ],
    ['merged keys', 'sources:\n  a: &a {type: generic, token: t}\n  b: {<<: *a, uniqueNames: false}'],
    ["a module's own options", 'handlers: {h: {type: module, path: h.mjs, options: {any: {thing: [1]}}}}'],
  ])('accepts %s, as the loader does', (_, yaml) => {
    load(yaml);
    expect(flawsIn(yaml)).toEqual([]);
  });

  it.each([
    ['dryrun: true', 'must NOT have additional properties dryrun'],
    ['brake: {machine: 1}', '/brake must NOT have additional properties machine'],
    [
      'sources: {a: {type: generic, token: t, topics: []}}',
      '/sources/a must NOT have additional properties topics',
    ],
    ['sources: {a: {type: generik}}', '/sources/a/type must be equal to one of the allowed values'],
    ['sources: {a: {type: salt-bus}}', "/sources/a must have required property 'system'"],
    ['sources: {a b: {type: generic, token: t}}', '/sources property name must be valid'],
    ['handlers: {h: {type: salt-key}}', "/handlers/h must have required property 'system'"],
    [
      'handlers: {h: {type: module, path: h.mjs, system: a}}',
      '/handlers/h must NOT have additional properties system',
    ],
    ['systems:\n  f:\n    type: file\n    path:', '/systems/f/path must be string'],
    ['backlog: 0', '/backlog must be >= 1'],
    ['backlog: many', '/backlog must match pattern'],
    ['dryRun: yes', '/dryRun must match pattern'],
  ])('flags %j, as the loader does', (yaml, flaw) => {
    expect(() => load(yaml)).toThrow('sexton.yaml:');
    expect(flawsIn(yaml).join('\n')).toContain(flaw);
  });

  it('accepts the configs in the fixtures and in deploy/', () => {
    const fixtures = readdirSync('test/fixtures/config').map((file) => `test/fixtures/config/${file}`);
    for (const path of [...fixtures.filter((file) => file.endsWith('.yaml')), 'deploy/docker/sexton.yaml'])
      expect(flawsIn(readFileSync(path, 'utf8')), path).toEqual([]);
  });

  it("accepts each of init's configs, also with its examples uncommented", () => {
    const examples = [chef, consul, dns, salt].map(({ example }) => example);
    const parts = [freeipa.partFor({ domain: 'a.test', freeipa: 'ipa.a.test' })];
    const uncommented = starterConfig({ examples }).replace(/^ {2}# /gm, '  ');
    expect(Object.keys(parse(uncommented).systems)).toContain('salt');
    for (const yaml of [starterConfig({ examples }), starterConfig({ parts, examples }), uncommented])
      expect(flawsIn(yaml)).toEqual([]);
  });

  it('accepts the examples in the docs', () => {
    // The other YAML there is Salt's, Prometheus's and the like.
    const isConfig = (code: string) =>
      new RegExp(`^ *(${Object.keys(schema.properties).join('|')}):`).test(code.replace(/^ *#.*\n/gm, ''));
    const configs = PAGES.flatMap(({ path, examples }) =>
      examples
        .filter(({ language, code }) => language === 'yaml' && isConfig(code))
        .map(({ code }) => ({ path, code })),
    );
    expect(configs.length).toBeGreaterThan(15);
    expect(configs.flatMap(({ path, code }) => flawsIn(code).map((flaw) => `${path}: ${flaw}`))).toEqual([]);
  });

  it('is where the config that init writes says it is, and "sexton schema" prints it', async () => {
    const folder = scratchFolder();
    const cwd = scratchFolder();
    const [printed] = await Promise.all([
      runCli(['schema'], { cwd }),
      runCli(['-c', join(folder, 'site.yaml'), 'init'], { cwd }),
    ]);

    const config = readFileSync(join(folder, 'site.yaml'), 'utf8');
    const [, file] = /^# yaml-language-server: \$schema=(.+)\n/.exec(config);
    expect(JSON.parse(readFileSync(join(folder, file), 'utf8'))).toEqual(schema);
    expect(JSON.parse(printed.stdout)).toEqual(schema);
    expect(flawsIn(config)).toEqual([]);
  });
});
