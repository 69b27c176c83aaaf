import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startFakeSalt } from '../../support/salt/fake-master.js';
import { attachStreams } from '../../support/salt/fake-streams.js';
import { sourcesOn } from './harness.js';

const SELF_SIGN =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem ' +
  '-subj /CN=salt -addext subjectAltName=IP:127.0.0.1';

it.each(['websocket', 'sse'] as const)("trusts only the system's authority, by %s", async (transport) => {
  const folder = mkdtempSync(join(tmpdir(), 'salt-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  execFileSync('openssl', SELF_SIGN.split(' '), { cwd: folder, stdio: 'ignore' });
  const ca = join(folder, 'cert.pem');
  const master = await startFakeSalt({
    tls: { key: readFileSync(join(folder, 'key.pem')), cert: readFileSync(ca) },
  });
  const streams = attachStreams(master);
  onTestFinished(() => master.close());

  const { salt, bus } = sourcesOn(master, { ca });
  expect(await bus({ transport }).check?.()).toMatchObject([{ level: 'ok' }]);

  salt.api.trust = async () => ({});
  expect(await bus({ transport }).check?.()).toMatchObject([{ level: 'error' }]);
  expect(streams.handshakes).toHaveLength(1);
});
