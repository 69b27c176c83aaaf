import type { Json, Note, Removal } from '../../src/contracts/handler.js';
import { formatTime } from '../../src/model/time.js';
import type { Certificate, CertificateStatus } from '../../src/systems/puppet/ca.js';
import { idOfRun, type PuppetNode } from '../../src/systems/puppet/puppetdb.js';
import type { Item, ItemSearch } from '../registry/registry.js';

export type PuppetEntry = { certificate: Certificate; onlyRevoke: boolean } | { node: PuppetNode };

/** The certificate comes first, so that its machine can send nothing that would make the node active again. */
export function itemsOf(
  certificate: Certificate | undefined,
  node: PuppetNode | undefined,
  search: ItemSearch,
): Item<PuppetEntry>[] {
  const inCa = certificate && certificateItem(certificate, search);
  const inDb = node && nodeItem(node);
  if (!inCa || !inDb) return [inCa ?? inDb ?? []].flat();

  // Until a new certificate's first run, the node describes the machine before.
  const { enrolledAt = Number.POSITIVE_INFINITY } = inCa;
  const { activeAt = 0, addresses } = inDb;
  if (activeAt < enrolledAt) return [inCa, inDb];
  const instanceId = idOfRun(inCa.instanceId, inDb.instanceId);
  const facts = { enrolledAt, instanceId, activeAt, addresses, blocksSuccessor: true };
  return [inCa, inDb].map((item) => ({ ...item, ...facts }));
}

/** With the fingerprint in its key, an approved plan never covers a successor's. */
export function noteOn({ name, state, fingerprint }: CertificateStatus): Note {
  const kind = { signed: 'certificate', revoked: 'revoked certificate', requested: 'certificate request' }[
    state
  ];
  return { key: `certificate ${name} ${fingerprint}`, summary: `the ${kind} ${name}` };
}

function certificateItem(certificate: Certificate, { host, scope }: ItemSearch): Item<PuppetEntry> {
  const { name, state, fingerprint, serial_number = null, signedAt, uuid, hasRequest } = certificate;
  const { key, summary } = noteOn(certificate);
  const onlyRevoke = scope?.host.work.kind === 'revocation' || hasRequest;
  const action = state !== 'signed' ? 'delete' : onlyRevoke ? 'revoke' : 'revoke and delete';
  // A `pp_uuid` that no event gave may be Puppet's own, and so shows no other machine.
  const knownIds = [
    ...host.instanceIds,
    ...(scope?.host.holders ?? []).flatMap((holder) => holder.instanceIds),
  ];
  return {
    key,
    summary,
    instanceId: certificate.instanceId ?? knownIds.find((id) => id.toLowerCase() === uuid?.toLowerCase()),
    enrolledAt: signedAt,
    activity: 'belongs to a machine that ran Puppet',
    blocksSuccessor: true,
    isCredential: state === 'signed',
    raw: { certificate, onlyRevoke },
    saved: {
      name,
      state,
      fingerprint,
      serial: serial_number,
      signed: signedAt ? formatTime(signedAt) : null,
    },
    removal: { summary: `${action} ${summary}${state === 'signed' ? ', which cannot be undone' : ''}` },
  };
}

export function nodeItem(node: PuppetNode): Item<PuppetEntry> & { name: string } {
  const { name, addresses, instanceId, lastRun } = node;
  const summary = `the node ${name} in PuppetDB`;
  return {
    name,
    key: `node ${name}`,
    summary,
    addresses,
    instanceId,
    activeAt: lastRun,
    activity: 'ran Puppet',
    raw: { node },
    saved: { name, addresses, ...(instanceId && { instanceId }), ...(lastRun && { lastRun }) },
    removal: { summary: `deactivate ${summary}` },
  };
}

export function savedNode(saved: Json): PuppetNode {
  return saved as unknown as PuppetNode;
}

export function lossOf({ key }: Removal, name: string): string | undefined {
  if (!key.startsWith('certificate ')) return undefined;
  const remedy =
    'remove what the CA still has under that name, run "puppet ssl clean" on the machine, and enrol it again';
  return `the certificate of ${name} cannot come back: ${remedy}`;
}
