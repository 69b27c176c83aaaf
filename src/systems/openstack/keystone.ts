import { readFile } from 'node:fs/promises';
import { Agent, request } from 'undici';
import { withDeadline } from '../../async/deadline.js';
import { messageOf, quote } from '../../model/errors.js';
import { tryJson, valueAt } from '../../model/json.js';
import { UnreachableError } from '../http.js';
import { SetupError } from '../setup.js';
import { listAt } from './catalog.js';

const LARGEST_REPLY = 16 * 2 ** 20;

export interface KeystoneSettings {
  url: string;
  credentialId: string;
  credentialSecret: string;
  project?: string;
  ca?: string;
  /** For one request, in milliseconds. */
  timeout: number;
}

export interface Login {
  token: string;
  catalog: unknown[];
}

/** Trades an application credential for a token of its project. No reply is quoted, as it may hold a secret. */
export async function logIn(settings: KeystoneSettings): Promise<Login> {
  const { status, token, body } = await post(settings);
  if (status === 401 || status === 403) {
    throw new SetupError(
      'Keystone refused the application credential',
      'correct `credentialId` and `credentialSecret`, and see that it has not expired',
    );
  }
  if (status === 404) {
    throw new SetupError('Keystone answered 404', 'correct `url` or `credentialId`');
  }
  if (status !== 201) throw new Error(`Keystone answered ${status}`);

  const project = valueAt(body, ['token', 'project', 'id']);
  if (typeof token !== 'string' || typeof project !== 'string')
    throw new Error("Keystone's reply holds no token for a project");
  if (settings.project !== undefined && plain(settings.project) !== plain(project)) {
    throw new SetupError(
      `the credential belongs to project ${quote(project)}, not ${quote(settings.project)}`,
      'correct the credential or `project`',
    );
  }
  return { token, catalog: listAt(body, 'token', 'catalog') };
}

/** Keystone writes its UUIDs without dashes, and people with them. */
function plain(id: string): string {
  return id.replaceAll('-', '').toLowerCase();
}

/** Not by `HttpClient`, whose replies have no headers: the token comes in one. It follows no redirect either. */
async function post({ url, credentialId: id, credentialSecret: secret, ca, timeout }: KeystoneSettings) {
  const base = url.replace(/(\/v3)?\/*$/, '');
  const identity = { methods: ['application_credential'], application_credential: { id, secret } };
  const dispatcher = new Agent({ connect: { ca: await authoritiesIn(ca) }, maxResponseSize: LARGEST_REPLY });

  async function exchange() {
    const { statusCode, headers, body } = await request(`${base}/v3/auth/tokens`, {
      dispatcher,
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json' },
      body: JSON.stringify({ auth: { identity } }),
    });
    return { status: statusCode, token: headers['x-subject-token'], body: tryJson(await body.text()) };
  }

  try {
    return await withDeadline(exchange(), timeout, 'it');
  } catch (cause) {
    throw new UnreachableError(`no usable reply from ${url}: ${messageOf(cause).trim()}`, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

async function authoritiesIn(file: string | undefined): Promise<string | undefined> {
  try {
    return file && (await readFile(file, 'utf8'));
  } catch (error) {
    throw new SetupError(`the \`ca\` file cannot be read: ${messageOf(error)}`, 'correct `ca`');
  }
}
