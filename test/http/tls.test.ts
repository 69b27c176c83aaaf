import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { freePort } from '../../scripts/lab/ports.js';
import { catalog } from '../../src/app/catalog.js';
import { reviewExposure } from '../../src/config/exposure.js';
import { loadConfig } from '../../src/config/load.js';
import { readKeyPair } from '../../src/config/tls.js';
import { listen } from '../../src/http/server.js';
import { DAY } from '../../src/model/time.js';
import { authorityIn, openssl } from '../support/certificates.js';
import { complained } from '../support/commands.js';
import { ADMIN_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';

describe('with tls', () => {
  it("commands trust the config's own certificate whatever its names, and no other", async () => {
    const authority = authorityIn(scratchFolder());
    const tls = authority.issue('server', 'DNS:sexton.example.test');
    const { folder } = await startSexton({ tls, listen: await freePort() });
    const status = () => runCli(['status'], { cwd: folder });

    expect(await status()).toMatchObject({ code: 0, stderr: '' });

    authority.issue('server', 'DNS:sexton.example.test');
    expect(await status()).toMatchObject(complained(1, 'reload sexton if tls.cert has changed'));
  });

  it('commands on another machine trust a private CA only when told to', async () => {
    const folder = scratchFolder();
    const { ca, issue } = authorityIn(folder);
    const url = (await startSexton({ tls: issue('server', 'IP:127.0.0.1') })).url();
    writeFileSync(join(folder, 'token'), `${ADMIN_TOKEN}\n`);
    const status = (env: object) =>
      runCli(['status'], { env: { SEXTON_URL: url, SEXTON_TOKEN_FILE: join(folder, 'token'), ...env } });

    expect(await status({ SEXTON_CA: ca })).toMatchObject({ code: 0, stderr: '' });
    expect(await status({})).toMatchObject(complained(1, 'SEXTON_CA'));
    expect(await status({ SEXTON_URL: url.replace('https', 'http') })).toMatchObject(complained(1, 'TLS'));
  });

  it('a bad pair is refused with its cause, and nothing of the key', () => {
    const folder = scratchFolder();
    const { issue } = authorityIn(folder);
    const { cert, key } = issue('server', 'IP:127.0.0.1');
    openssl(folder, 'pkey -in server.key -aes128 -passout pass:words -out locked.key');
    const load = (tls: object) => () => loadConfig(writeConfig(folder, { tls }), catalog);

    expect(load({ cert })).toThrow('tls.key: is missing');
    expect(load({ cert: 'absent.pem', key })).toThrow(
      /tls: \S+absent.pem cannot be read: there is no such file$/,
    );
    expect(load({ cert: key, key: cert })).toThrow(/server.key holds no certificate in PEM form$/);
    expect(load({ cert, key: cert })).toThrow(/server.pem holds no private key in PEM form$/);
    expect(load({ cert, key: 'ca.key' })).toThrow('ca.key is not the key of the first certificate');
    expect(load({ cert, key: 'locked.key' })).toThrow('locked.key needs a passphrase');
  });

  it('check warns before the certificate expires, and of a short token', () => {
    const folder = scratchFolder();
    const tls = authorityIn(folder).issue('server', 'IP:127.0.0.1');
    const config = loadConfig(writeConfig(folder, { tls }), catalog);
    const levelAfter = (days: number) => reviewExposure(config, Date.now() + days * DAY)[0].level;

    expect([-1, 1, 20, 31].map(levelAfter)).toEqual(['error', 'ok', 'warning', 'error']);
    expect(reviewExposure({ ...config, tls: undefined, readToken: 'short' }, 0)).toMatchObject([
      { level: 'warning', message: expect.stringContaining('readToken has fewer than 16') },
    ]);
  });

  it('a stop cuts off a client that never finishes its handshake', async () => {
    const pair = readKeyPair(authorityIn(scratchFolder()).issue('server', 'IP:127.0.0.1'));
    const server = await listen(() => {}, { host: '127.0.0.1', port: 0 }, pair);
    const silent = connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {});
    await once(silent, 'connect');

    const stopped = server.close(50);

    await expect.poll(() => silent.closed, { timeout: 8000 }).toBe(true);
    await stopped;
  });
});
