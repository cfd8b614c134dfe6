import { readFile } from 'node:fs/promises';
import { createSecureContext, getCACertificates, type SecureContext, type SecureContextOptions } from 'node:tls';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import type { TokenProvider } from './credentials.ts';
import type { KeyStoreFile } from './key-store.ts';
import { unusableTlsFile } from './tls-errors.ts';

type Password = string | TokenProvider | undefined;

export interface TlsPolicy {
  /** Trusted instead of the system's authorities: PEM, or a trust store in JKS or PKCS #12. */
  caFile?: string | undefined;
  /** A JKS trust store also opens without it. */
  trustStorePassword?: Password;
  /** The client's certificate, for mutual TLS. It can be left out if the key's file holds it too. */
  certFile?: string | undefined;
  /** PEM, or a key store in JKS or PKCS #12. */
  keyFile?: string | undefined;
  /** Either of these two serves for both when it is given alone. */
  keyStorePassword?: Password;
  keyPassphrase?: Password;
  /** Chooses among the keys of a key store. By default a PKCS #12 file gives its first. */
  keyAlias?: string | undefined;
  /** Accepts a trusted certificate that was issued for another name. */
  skipHostnameCheck?: boolean | undefined;
  /** Accepts any certificate. */
  allowInsecure?: boolean | undefined;
  minVersion?: 'TLSv1.2' | 'TLSv1.3' | undefined;
  /** In OpenSSL's notation. */
  ciphers?: string | undefined;
}

export interface TlsSources {
  /** Stands in for reading the policy's files. */
  readTlsFile?: ((file: string, role: 'ca' | 'cert' | 'key') => Promise<Buffer>) | undefined;
  /** Trusts the system's authorities as well as the CA file. */
  alsoTrustSystem?: boolean | undefined;
}

type ReadTlsFile = NonNullable<TlsSources['readTlsFile']>;
type TrustOptions = Pick<SecureContextOptions, 'allowPartialTrustChain'> & { ca: (string | Buffer)[] };
/** `others` are the rest of a PKCS #12 file's certificates. */
type IdentityOptions = Pick<SecureContextOptions, 'cert' | 'key' | 'pfx' | 'passphrase'> & { others?: string[] };

/** A sequence that begins with the version, 3. */
const PKCS12_START = /^30(?:[0-7].|80|81..|82.{4}|83.{6})020103/;

function storeFormatOf(file: string, bytes: Buffer): KeyStoreFile['format'] | undefined {
  const start = bytes.toString('hex', 0, 8);
  if (start.startsWith('cececece')) {
    throw unusableTlsFile(
      `${file} is a JCEKS store, which Weir does not read`,
      `Convert it with: keytool -importkeystore -srckeystore ${file} -srcstoretype JCEKS -destkeystore new.p12`,
    );
  }
  return start.startsWith('feedfeed') ? 'JKS' : PKCS12_START.test(start) ? 'PKCS #12' : undefined;
}

async function reveal(password: Password): Promise<string | undefined> {
  return typeof password === 'function' ? await password() : password;
}

/** By itself Node trusts only the list that it was built with, and NODE_EXTRA_CA_CERTS. */
function systemAuthorities(): string[] {
  return [...new Set([...getCACertificates('default'), ...getCACertificates('system')])];
}

async function trustOf(file: string, policy: TlsPolicy, read: ReadTlsFile): Promise<TrustOptions> {
  const bytes = await read(file, 'ca');
  const format = storeFormatOf(file, bytes);
  if (!format) {
    if (bytes.includes('-----BEGIN')) return { ca: [bytes] };
    const hint = 'If it is a DER certificate, as a .cer file often is, convert it with "openssl x509 -inform der".';
    throw unusableTlsFile(`${file} holds no PEM certificate, and is no trust store`, hint);
  }
  const { trustedIn } = await import('./key-store.ts');
  const password = await reveal(policy.trustStorePassword);
  // Java trusts every certificate in a trust store, also an intermediate one or the server's own.
  return { ca: trustedIn({ file, bytes, format, role: 'trust', password }), allowPartialTrustChain: true };
}

function opensslReads(identity: IdentityOptions): boolean {
  try {
    createSecureContext(identity);
    return true;
  } catch {
    // The library reads the older ciphers that OpenSSL has dropped, and names the cause if the file is at fault.
    return false;
  }
}

/**
 * A PKCS #12 file is often all that a client is given, so its authorities are trusted too. Beside a trust store they are
 * not, as in Java, since there the authority for clients is often kept from vouching for servers.
 */
async function identityOf(
  keyFile: string,
  policy: TlsPolicy,
  read: ReadTlsFile,
  hasTrustStore: boolean,
): Promise<IdentityOptions> {
  const { certFile = keyFile, keyAlias } = policy;
  const key = await read(keyFile, 'key');
  const [ofStore, ofKey] = await Promise.all([reveal(policy.keyStorePassword), reveal(policy.keyPassphrase)]);
  const [password, passphrase] = [ofStore ?? ofKey, ofKey ?? ofStore];
  const format = storeFormatOf(keyFile, key);
  if (!format) {
    const cert = await read(certFile, 'cert');
    if (!key.includes('PRIVATE KEY-----')) throw unusableTlsFile(`${keyFile} holds no private key`);
    if (!cert.includes('CERTIFICATE-----')) throw unusableTlsFile(`${certFile} holds no client certificate`);
    return { cert, key, passphrase };
  }
  // Node takes the first key of such a file, and trusts all its other certificates.
  const whole = format === 'PKCS #12' && keyAlias === undefined ? { pfx: key, passphrase: password } : undefined;
  if (whole && !hasTrustStore && opensslReads(whole)) return whole;
  const { identityIn, isBeyondLibrary } = await import('./key-store.ts');
  const store = { file: keyFile, bytes: key, format, role: 'key', password } as const;
  try {
    const { others, ...identity } = identityIn(store, keyAlias, passphrase);
    return format === 'JKS' || hasTrustStore ? identity : { ...identity, others };
  } catch (error) {
    if (whole && isBeyondLibrary(store, error)) return whole;
    throw error;
  }
}

function explain(error: unknown, { keyFile, keyPassphrase, keyStorePassword }: TlsPolicy): WeirError {
  if (error instanceof WeirError) return error;
  const reason = messageOf(error);
  if (/bad.decrypt|mac verify|interrupted or cancelled|bad.password/i.test(reason)) {
    const hasPassphrase = Boolean(keyPassphrase ?? keyStorePassword);
    const cause = hasPassphrase ? `the passphrase does not open ${keyFile}` : `${keyFile} is encrypted`;
    return unusableTlsFile(cause, "Give the key's passphrase.");
  }
  if (/key.values.mismatch/i.test(reason))
    return unusableTlsFile(`${keyFile} is not the key of the client certificate`);
  return unusableTlsFile(reason);
}

export async function loadSecureContext(policy: TlsPolicy, sources: TlsSources): Promise<SecureContext> {
  const { caFile, keyFile = policy.certFile, minVersion, ciphers } = policy;
  const { readTlsFile = (file): Promise<Buffer> => readFile(file), alsoTrustSystem } = sources;
  try {
    const trust = caFile ? await trustOf(caFile, policy, readTlsFile) : undefined;
    const hasTrustStore = trust?.allowPartialTrustChain === true;
    const { others = [], ...identity } = keyFile ? await identityOf(keyFile, policy, readTlsFile, hasTrustStore) : {};
    const ca = [...(trust?.ca ?? []), ...others, ...(!trust || alsoTrustSystem ? systemAuthorities() : [])];
    return createSecureContext({ ...trust, ...identity, ca, minVersion, ciphers });
  } catch (error) {
    throw explain(error, { ...policy, keyFile });
  }
}
