import { readFile } from 'node:fs/promises';
import { createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import type { TokenProvider } from './credentials.ts';

export interface TlsPolicy {
  /** Trusted instead of the system's authorities. */
  caFile?: string | undefined;
  /** The client's certificate, for mutual TLS. It can be left out if the key's file holds it too. */
  certFile?: string | undefined;
  /** PEM or PKCS #12. */
  keyFile?: string | undefined;
  keyPassphrase?: string | TokenProvider | undefined;
  /** Accepts a trusted certificate that was issued for another name. */
  skipHostnameCheck?: boolean | undefined;
  /** Accepts any certificate. */
  allowInsecure?: boolean | undefined;
}

export interface TlsSources {
  /** Stands in for reading the policy's files. */
  readTlsFile?: ((file: string, role: 'ca' | 'cert' | 'key') => Promise<Buffer>) | undefined;
  /** Trusts the system's authorities as well as the CA file. */
  alsoTrustSystem?: boolean | undefined;
}

const JKS_MAGIC = Buffer.from([0xfe, 0xed, 0xfe, 0xed]);
const DER_SEQUENCE = 0x30;

export const JKS_HINTS = {
  trust: 'Convert it to PEM: keytool -list -rfc -keystore truststore.jks > ca.pem',
  key: 'Convert it to PKCS #12: keytool -importkeystore -srckeystore keystore.jks -destkeystore client.p12',
};

function unusable(reason: string, hint = 'Give the paths of readable PEM files.'): WeirError {
  return new WeirError('TLS_FAILED', `Cannot load the TLS files: ${reason}`, { hint });
}

function explain(error: unknown, { keyFile, keyPassphrase }: TlsPolicy): WeirError {
  if (error instanceof WeirError) return error;
  const reason = messageOf(error);
  if (/bad decrypt|mac verify|interrupted or cancelled|bad password/i.test(reason)) {
    const cause = keyPassphrase ? `the passphrase does not open ${keyFile}` : `${keyFile} is encrypted`;
    return unusable(cause, "Give the key's passphrase.");
  }
  if (/key values mismatch/i.test(reason)) return unusable(`${keyFile} is not the key of the client certificate`);
  return unusable(reason);
}

export async function loadSecureContext(policy: TlsPolicy, sources: TlsSources): Promise<SecureContext> {
  const { caFile, keyFile = policy.certFile, certFile = keyFile, keyPassphrase } = policy;
  const read = async (file: string | undefined, role: 'ca' | 'cert' | 'key'): Promise<Buffer | undefined> => {
    if (!file) return undefined;
    const bytes = await (sources.readTlsFile ? sources.readTlsFile(file, role) : readFile(file));
    if (!bytes.subarray(0, 4).equals(JKS_MAGIC)) return bytes;
    throw unusable(`${file} is a Java key store (JKS)`, JKS_HINTS[role === 'ca' ? 'trust' : 'key']);
  };
  try {
    const [trusted, cert, key] = await Promise.all([read(caFile, 'ca'), read(certFile, 'cert'), read(keyFile, 'key')]);
    if (trusted && !trusted.includes('-----BEGIN')) throw unusable(`${caFile} holds no PEM certificate`);
    const ca = trusted && sources.alsoTrustSystem ? [...getCACertificates(), trusted] : trusted;
    const passphrase = typeof keyPassphrase === 'function' ? await keyPassphrase() : keyPassphrase;
    if (key?.[0] === DER_SEQUENCE && !key.includes('-----BEGIN'))
      return createSecureContext({ ca, pfx: key, passphrase });
    if (key && !key.includes('PRIVATE KEY-----')) throw unusable(`${keyFile} holds no private key`);
    if (cert && !cert.includes('CERTIFICATE-----')) throw unusable(`${certFile} holds no client certificate`);
    return createSecureContext({ ca, cert, key, passphrase });
  } catch (error) {
    throw explain(error, { ...policy, keyFile });
  }
}
