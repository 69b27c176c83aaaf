import { execFileSync } from 'node:child_process';
import { createPrivateKey, type KeyObject, randomUUID, sign } from 'node:crypto';
import { promisify } from 'node:util';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { TOKEN } from './contenders.js';

const TOPIC = 'arn:aws:sns:eu-west-1:111122223333:lifecycle';
const SELF_SIGN = 'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=sns.example.test';
const PUSHER = { audience: 'sexton', email: 'push@example.test' };

/** One machine's death for each of some numbers, as one sender tells of it, and the source that takes it. */
export interface Traffic {
  events: object[];
  bearer?: string;
  /** What verifies the sender: a certificate or a key set. */
  keys?: string;
  source(keysUrl: string): object;
}

export function fromScript(numbers: number[]): Traffic {
  const events = numbers.map((n) => ({
    type: 'instance.destroyed',
    id: `e${n}`,
    name: `node${n}.example.test`,
    instanceId: `i-${n}`,
    addresses: ['198.18.0.1'],
  }));
  return { events, bearer: TOKEN, source: () => ({ type: 'generic', token: TOKEN }) };
}

export async function fromSns(numbers: number[]): Promise<Traffic> {
  const pem = execFileSync('openssl', SELF_SIGN.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  const key = createPrivateKey(pem);
  return {
    events: await Promise.all(numbers.map((n) => snsNotification(terminated(n), key))),
    keys: pem.slice(pem.indexOf('-----BEGIN CERTIFICATE')),
    source: () => ({ type: 'aws', topics: [TOPIC] }),
  };
}

/** One token serves every push, as Google's last an hour. */
export async function fromPubSub(numbers: number[]): Promise<Traffic> {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const claims = {
    iss: 'https://accounts.google.com',
    aud: PUSHER.audience,
    email: PUSHER.email,
    email_verified: true,
  };
  return {
    events: numbers.map((n) => ({
      message: { data: btoa(JSON.stringify(deleted(n))), messageId: `${n}` },
      subscription: 'projects/example/subscriptions/sexton',
    })),
    bearer: await new SignJWT(claims)
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(privateKey),
    keys: JSON.stringify({ keys: [await exportJWK(publicKey)] }),
    source: (keySet) => ({ type: 'gcp', oidc: { ...PUSHER, keySet } }),
  };
}

function deleted(n: number): object {
  return {
    protoPayload: {
      '@type': 'type.googleapis.com/google.cloud.audit.AuditLog',
      authenticationInfo: { principalEmail: 'ops@example.test' },
      serviceName: 'compute.googleapis.com',
      methodName: 'v1.compute.instances.delete',
      resourceName: `projects/example/zones/europe-west1-b/instances/node${n}`,
    },
    insertId: `e${n}`,
    resource: {
      type: 'gce_instance',
      labels: { instance_id: `${10n ** 18n + BigInt(n)}`, project_id: 'example' },
    },
    timestamp: new Date().toISOString(),
    severity: 'NOTICE',
    logName: 'projects/example/logs/cloudaudit.googleapis.com%2Factivity',
    operation: { id: `operation-${n}`, producer: 'compute.googleapis.com', last: true },
  };
}

function terminated(n: number): object {
  const instanceId = `i-${n.toString(16).padStart(17, '0')}`;
  return {
    version: '0',
    id: randomUUID(),
    'detail-type': 'EC2 Instance State-change Notification',
    source: 'aws.ec2',
    account: '111122223333',
    time: new Date().toISOString(),
    region: 'eu-west-1',
    resources: [`arn:aws:ec2:eu-west-1:111122223333:instance/${instanceId}`],
    detail: { 'instance-id': instanceId, state: 'terminated' },
  };
}

async function snsNotification(event: object, key: KeyObject): Promise<object> {
  const fields = {
    Message: JSON.stringify(event),
    MessageId: randomUUID(),
    Timestamp: new Date().toISOString(),
    TopicArn: TOPIC,
    Type: 'Notification',
  };
  const text = `${Object.entries(fields).flat().join('\n')}\n`;
  const signature = await promisify(sign)('sha256', Buffer.from(text), key);
  return {
    ...fields,
    SignatureVersion: '2',
    Signature: signature.toString('base64'),
    SigningCertURL: `https://sns.eu-west-1.amazonaws.com/SimpleNotificationService-${'0'.repeat(32)}.pem`,
  };
}
