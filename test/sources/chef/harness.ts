import { readFileSync } from 'node:fs';

export const READING = { system: 'chef', organization: 'acme', authoritative: false, domain: 'example.test' };
export const WEB1 = 'web1.example.test';
export const GUID = '5b0c1f0e-8a57-4d0b-9d55-0f6c2f4a7e11';

/** A sample message, with `changes` to its top level. */
export function sample(name: string, changes: object = {}) {
  return { ...JSON.parse(readFileSync(`test/fixtures/chef/collector/${name}.json`, 'utf8')), ...changes };
}
