import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { findRemote } from '../../src/config/remote.js';
import { scratchFolder, writeConfig } from '../support/config.js';

function folderWith(files: Record<string, string>) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

const load = (files: Record<string, string>, settings: object, environment = {}) =>
  loadConfig(writeConfig(folderWith(files), settings), catalog, environment);

describe('a secret from a file', () => {
  it('can stand in any setting, list or part of a value, without its line end', () => {
    const elsewhere = folderWith({ tsig: 'c2VjcmV0\r\n' });
    const tsig = { name: 'k', secret: `\${file:${elsewhere}/tsig}` };

    const config = load(
      { admin: 'admin-token\n', ops: ' a b ${UNSET} $& \n\n', redis: 'redis-password' },
      {
        adminToken: '${file:admin}',
        redis: 'redis://:${file:redis}@127.0.0.1',
        sources: { ops: { type: 'generic', token: ['${file:./ops}', 'file:ops', '$${file:ops}'] } },
        systems: { bind: { type: 'rfc2136', server: '127.0.0.1', tsig } },
      },
    );

    expect(config).toMatchObject({
      adminToken: 'admin-token',
      redis: 'redis://:redis-password@127.0.0.1',
      sources: [{ settings: { token: [' a b ${UNSET} $& ', 'file:ops', '${file:ops}'] } }],
      systems: [{ settings: { tsig: { secret: 'c2VjcmV0' } } }],
    });
  });

  it("is systemd's credential inside the unit, and the file beside the config outside it", () => {
    const path = writeConfig(folderWith({ admin: 'beside' }), { adminToken: '${credential:admin}' });
    const CREDENTIALS_DIRECTORY = folderWith({ admin: 'from-systemd\n' });

    expect(loadConfig(path, catalog, { CREDENTIALS_DIRECTORY }).adminToken).toBe('from-systemd');
    expect(findRemote(path, {}).token).toBe('beside');
  });

  it("is refused once systemd's copy is older than the credential itself", async () => {
    const folder = folderWith({ admin: 'first' });
    const path = writeConfig(folder, { adminToken: '${credential:admin}' });
    const CREDENTIALS_DIRECTORY = folderWith({ admin: 'first' });
    const reload = () => loadConfig(path, catalog, { CREDENTIALS_DIRECTORY });
    expect(reload).not.toThrow();

    // Files' times move in ticks of a few milliseconds.
    await vi.waitFor(() => {
      writeFileSync(join(folder, 'admin'), 'second');
      expect(reload).toThrow(
        'adminToken: admin has changed, and systemd hands a credential over only at a restart',
      );
    });
  });

  it('stays out of the log, even from a setting that is no secret', () => {
    const systems = { cmdb: { type: 'command', command: ['list', '--key=${file:key}'] } };
    const lines: string[] = [];
    const config = load({ key: 'cmdb-password\n' }, { systems, log: { format: 'json' } });

    createLogger(config, { write: (line) => lines.push(line) }).warn('bad key cmdb-password');

    expect(JSON.parse(lines[0]).msg).toBe('bad key [secret]');
  });

  it.each([
    ['absent', 'absent cannot be read: there is no such file'],
    ['.', 'cannot be read: it is not a file'],
    ['blank', 'blank is empty'],
    ['huge', 'huge cannot be read: it is larger than 64 KB'],
  ])('is refused with its line if the file is "%s"', (name, problem) => {
    const files = { blank: '\n', huge: 'x'.repeat(70_000) };
    expect(() => load(files, { adminToken: `\${file:${name}}` })).toThrow(
      new RegExp(`sexton.yaml:2: adminToken: .*${problem}$`),
    );
  });
});
