// Java's key stores and trust stores, as PEM. Loaded only for a connection that has one.

import { createPrivateKey, X509Certificate } from 'node:crypto';
import jks from 'jks-js';
import forge from 'node-forge';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { unusableTlsFile } from './tls-errors.ts';

export interface KeyStoreFile {
  file: string;
  bytes: Buffer;
  format: 'JKS' | 'PKCS #12';
  role: 'key' | 'trust';
  password: string | undefined;
}

interface StoredKey {
  alias: string | undefined;
  /** The key, and its certificate followed by those of its issuers. */
  unlock(keyPassword: string | undefined): { key: string; chain: X509Certificate[] };
}

interface StoreContents {
  certificates: X509Certificate[];
  keys: StoredKey[];
}

const { asn1, pki } = forge;
const WRONG_PASSWORD = /Password verification failed|MAC could not be verified|Failed to decrypt PKCS#12/;
const JKS_DIGEST_BYTES = 20;
/** By file. Deriving a PKCS #12 key holds up the thread, and a dialer reads its files again every minute. */
const opened = new Map<string, { store: KeyStoreFile; contents: StoreContents }>();

function readJks({ file, bytes, password = '' }: KeyStoreFile): StoreContents {
  const contents: StoreContents = { certificates: [], keys: [] };
  for (const entry of jks.parseJks(bytes.subarray(0, -JKS_DIGEST_BYTES), '')) {
    const chain = ('chain' in entry ? entry.chain : [entry.cert]).map(({ value }) => new X509Certificate(value));
    contents.certificates.push(...chain);
    if (!('chain' in entry)) continue;
    const unlock: StoredKey['unlock'] = (keyPassword) => {
      try {
        return { key: jks.decrypt(entry.protectedPrivateKey, keyPassword ?? ''), chain };
      } catch (error) {
        const name = `the key "${entry.alias}" in ${file}`;
        if (messageOf(error) !== 'Cannot recover key') {
          throw unusableTlsFile(`${name} is of a kind that Weir reads only from PKCS #12`, conversionOf(file));
        }
        throw unusableTlsFile(
          keyPassword === undefined ? `${name} needs a password` : `the key password does not open ${name}`,
          keyPassword === undefined
            ? 'Give the key store password (ssl.keystore.password), and the key passphrase (ssl.key.password) if it differs.'
            : "Give the key's own password (ssl.key.password) as the key passphrase. It can differ from the store's.",
        );
      }
    };
    contents.keys.push({ alias: entry.alias, unlock });
  }
  // The digest is checked last, since a store that is cut short fails it just as a wrong password does.
  jks.parseJks(bytes, password);
  return contents;
}

function derOf(value: forge.asn1.Asn1): Buffer {
  return Buffer.from(asn1.toDer(value).getBytes(), 'latin1');
}

/** A PKCS #12 file keeps all certificates in one heap, in any order. */
function chainOf(leaf: X509Certificate, certificates: X509Certificate[]): X509Certificate[] {
  const chain = [leaf];
  for (let last = leaf; !last.checkIssued(last);) {
    const issued = last;
    const issuer = certificates.find((one) => !chain.includes(one) && issued.checkIssued(one));
    if (!issuer) break;
    chain.push((last = issuer));
  }
  return chain;
}

function readPkcs12({ file, bytes, password = '' }: KeyStoreFile): StoreContents {
  const store = forge.pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString('latin1')), password);
  const bags = store.safeContents.flatMap(({ safeBags }) => safeBags);
  const isCertificate = ({ type }: forge.pkcs12.Bag): boolean => type === pki.oids.certBag;
  // The library parses what is RSA, and leaves the rest as ASN.1.
  const certificates = bags
    .filter(isCertificate)
    .map((bag) => new X509Certificate(derOf(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1)));
  const keyOf = (bag: forge.pkcs12.Bag): StoredKey => ({
    alias: (bag.attributes as { friendlyName?: string[] }).friendlyName?.[0],
    unlock() {
      const info = bag.key ? pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(bag.key)) : bag.asn1;
      const key = createPrivateKey({ key: derOf(info), format: 'der', type: 'pkcs8' });
      const leaf = certificates.find((certificate) => certificate.checkPrivateKey(key));
      if (!leaf) throw unusableTlsFile(`${file} holds no certificate for its key`, 'Import the signed certificate.');
      return { key: key.export({ format: 'pem', type: 'pkcs8' }).toString(), chain: chainOf(leaf, certificates) };
    },
  });
  return { certificates, keys: bags.filter((bag) => !isCertificate(bag)).map(keyOf) };
}

function conversionOf(file: string): string {
  return `If keytool can read it, write it anew: keytool -importkeystore -srckeystore ${file} -destkeystore new.p12`;
}

function open(store: KeyStoreFile): StoreContents {
  const { file, format, role, password } = store;
  const known = opened.get(file);
  if (known && known.store.password === password && known.store.bytes.equals(store.bytes)) return known.contents;
  try {
    const contents = format === 'JKS' ? readJks(store) : readPkcs12(store);
    opened.set(file, { store, contents });
    return contents;
  } catch (error) {
    const [name, reason] = [`the ${role} store ${file}`, messageOf(error)];
    if (!WRONG_PASSWORD.test(reason)) {
      throw unusableTlsFile(
        `${name} is damaged, or is a kind of ${format} that Weir does not read (${reason})`,
        conversionOf(file),
        error,
      );
    }
    throw unusableTlsFile(
      password === undefined ? `${name} needs its password` : `the password does not open ${name}`,
      `Give the ${role} store password (ssl.${role}store.password). To try one: keytool -list -keystore ${file}`,
    );
  }
}

/** OpenSSL reads PKCS #12 that the library does not: with a password beyond ASCII, or a rarer cipher or digest. */
export function isBeyondLibrary({ format, password = '' }: KeyStoreFile, error: unknown): boolean {
  const reason = error instanceof WeirError && error.cause ? messageOf(error.cause) : '';
  return format === 'PKCS #12' && (/[^ -~]/.test(password) || /unsupported|not supported/i.test(reason));
}

export function trustedIn(store: KeyStoreFile): string[] {
  const { certificates } = open(store);
  if (certificates.length > 0) return certificates.map(String);
  throw unusableTlsFile(
    `the trust store ${store.file} holds no certificate`,
    'Add the authority with keytool -importcert.',
  );
}

/**
 * The key that `alias` names, with its chain and the store's other certificates. Without an alias it is the first of a
 * PKCS #12 file, as for OpenSSL. JKS keeps its keys in no order, so it must have only one.
 */
export function identityIn(
  store: KeyStoreFile,
  alias: string | undefined,
  keyPassword: string | undefined,
): { key: string; cert: string; others: string[] } {
  const { keys, certificates } = open(store);
  const name = `the key store ${store.file}`;
  if (keys.length === 0) {
    throw unusableTlsFile(`${name} holds no private key`, 'If it is a trust store, give it as the authority instead.');
  }
  // Java ignores the case of an alias.
  const [chosen, ...rivals] = keys.filter((key) => !alias || key.alias?.toLowerCase() === alias.toLowerCase());
  if (!chosen || (rivals.length > 0 && store.format === 'JKS')) {
    const aliases = keys.map((key) => (key.alias === undefined ? 'one without an alias' : `"${key.alias}"`));
    throw unusableTlsFile(
      chosen ? `${name} holds ${keys.length} keys` : `${name} holds no key "${alias}"`,
      `Give the alias of the key to use. It holds ${new Intl.ListFormat('en-GB').format(aliases.sort())}.`,
    );
  }
  const { key, chain } = chosen.unlock(keyPassword);
  return { key, cert: chain.join(''), others: certificates.filter((one) => one !== chain[0]).map(String) };
}
