import { execFileSync } from 'node:child_process';
import { sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { vi } from 'vitest';
import { awsSourceWith } from '../../../src/sources/aws/index.js';

export const fixture = (name: string) => readFileSync(`test/fixtures/cloud/${name}`, 'utf8');
export const sample = (name: string, changes: object = {}) => ({
  ...JSON.parse(fixture(`aws-${name}.json`)),
  ...changes,
});

export const NOW = Date.parse('2026-03-02T10:15:30Z');
export const TOKEN = 'aws-token:for-tests';
export const BEARER = { authorization: `Bearer ${TOKEN}` };
export const TOPIC = 'arn:aws:sns:eu-west-1:111122223333:lifecycle';
export const ACCOUNT = '111122223333';
export const INSTANCE = 'i-0a1b2c3d4e5f60011';

export const basic = (credentials: string) => ({ authorization: `Basic ${btoa(credentials)}` });

/** Stands in for SNS, with the samples' certificate unless it is given another. */
export const fakeSns = (certificate = fixture('sns-test-cert.pem')) => ({
  fetchCertificate: vi.fn(async (_url: string) => certificate),
  confirmSubscription: vi.fn(async (_url: string) => {}),
});

export function sourceWith(settings: object, sns = fakeSns()) {
  const logs: string[] = [];
  const log = pino({}, { write: (line) => logs.push(line) });
  const defaults = { token: [], apiKeyHeader: 'x-api-key', topics: [], accounts: [] };
  const source = awsSourceWith(sns).create({ ...defaults, ...settings }, { name: 'aws', log }, undefined);
  const bytes = (body: unknown) => Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
  return {
    sns,
    logs,
    receive: (body: unknown, headers: object = {}, now = NOW) =>
      source.receive({ headers, now, body: async () => bytes(body) }),
    read: (body: unknown, now = NOW) => source.read(bytes(body), now),
  };
}

/** A certificate of its own, to sign what the samples do not cover. */
export function newSigner() {
  const command = 'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=sns.example.test';
  const pem = execFileSync('openssl', command.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  const fields = [
    'Message',
    'MessageId',
    'Subject',
    'SubscribeURL',
    'Timestamp',
    'Token',
    'TopicArn',
    'Type',
  ];
  return {
    certificate: pem.slice(pem.indexOf('-----BEGIN CERTIFICATE')),
    signed(envelope) {
      const present = fields.filter((field) => typeof envelope[field] === 'string');
      const text = Buffer.from(present.map((field) => `${field}\n${envelope[field]}\n`).join(''));
      const digest = envelope.SignatureVersion === '2' ? 'sha256' : 'sha1';
      return { ...envelope, Signature: sign(digest, text, pem).toString('base64') };
    },
  };
}
