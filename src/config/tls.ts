import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { readSecretFile } from './secret-files.js';

/** A certificate chain and its key: their paths in the config, and their PEM text once read. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** Throws unless the pair can be served, with a plainer cause than OpenSSL gives. */
export function readKeyPair(paths: KeyPair): KeyPair {
  const pair = { cert: readSecretFile(paths.cert), key: readSecretFile(paths.key) };
  if (!parseCertificate(pair.cert, paths.cert).checkPrivateKey(parseKey(pair.key, paths.key))) {
    throw new Error(
      `${paths.key} is not the key of the first certificate in ${paths.cert}; in a chain, the server's own comes first`,
    );
  }
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new Error(`${paths.cert} cannot be served: ${messageOf(error)}`);
  }
  return pair;
}

/** The first of a chain. */
export function readCertificate(path: string): X509Certificate {
  return parseCertificate(readSecretFile(path), path);
}

function parseCertificate(text: string, path: string): X509Certificate {
  try {
    return new X509Certificate(text);
  } catch {
    throw new Error(`${path} holds no certificate in PEM form`);
  }
}

function parseKey(text: string, path: string): KeyObject {
  if (/^(-----BEGIN |Proc-Type: 4,)ENCRYPTED/m.test(text))
    throw new Error(`${path} needs a passphrase; "openssl pkey" writes the key without one`);
  try {
    return createPrivateKey(text);
  } catch {
    throw new Error(`${path} holds no private key in PEM form`);
  }
}
