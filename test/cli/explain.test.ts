import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sample } from '../sources/samples.js';
import { ADMIN_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';

const sources = {
  ops: { type: 'generic', token: 'token', types: { 'vm.gone': 'instance.destroyed' } },
  nova: { type: 'openstack', token: 'token' },
};
const NOVA = `${sample('nova-legacy-create-end.json')}${sample('nova-soft-delete-end.json')}`;
const REASON = 'ignored: "instance.soft_delete.end": the server can still be restored';

function explain(args: string[], input = '', cwd = scratchFolder()) {
  writeConfig(cwd, { sources });
  return runCli(['emit', '-', ...args], { cwd, input });
}

describe('sexton emit --explain', () => {
  it('shows each event and each reason with no service, and stores nothing', async () => {
    const cwd = scratchFolder();
    const { code, stdout } = await explain(['--explain', '--source', 'nova'], NOVA, cwd);

    expect(code).toBe(0);
    expect(stdout.split('\n')).toEqual([
      'instance.created node7.example.test 5d1c7a52-93be-4f0e-8a41-6c2f0b7e9d13 192.0.2.17',
      '  time: 2026-03-02T10:15:30.123Z',
      "  sender's id: db6378bb-2dc4-4a99-a180-63c61adbd6d2",
      REASON,
      'nova reads 1 and ignores 1. Nothing was sent.',
      '',
    ]);
    expect(readdirSync(cwd)).toEqual(['sexton.yaml']);
  });

  it("takes a binary CloudEvent's headers, and prints JSON", async () => {
    const headers = ['CE-SpecVersion: 1.0', 'ce-type:vm.gone', 'ce-id: 1', 'ce-source: urn:vms'];
    const args = ['--explain', '--json', ...headers.flatMap((header) => ['--header', header])];

    expect(JSON.parse((await explain(args, '{"instanceId":"a"}')).stdout)).toEqual({
      source: 'ops',
      events: [
        {
          type: 'instance.destroyed',
          name: null,
          instanceId: 'a',
          addresses: [],
          time: null,
          senderId: 'urn:vms 1',
          system: null,
        },
      ],
      ignored: 0,
      reasons: [],
    });
  });

  it.each([
    ['--explain --source aws', 'there is none named "aws" (configured: ops, nova)'],
    ['--explain --header ce-id', 'expected "Name: value"'],
    ['--explain --wait', 'cannot be used with'],
    ['--header a:b', '--header needs --explain'],
  ])('exits with 2 for %s', async (line, cause) => {
    expect(await explain(line.split(' '))).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  });
});

it('sexton emit says why the service ignored a message', async () => {
  const sexton = await startSexton({ sources });
  const env = { SEXTON_URL: sexton.url(), SEXTON_TOKEN: ADMIN_TOKEN };

  const { stdout } = await runCli(['emit', '-', '--source', 'nova'], { env, input: NOVA });

  expect(stdout).toContain('instance.created node7.example.test');
  expect(stdout).toContain(REASON);
});
