// Pulsar's end-to-end encryption: AES-GCM for payloads, with the data key wrapped by RSA-OAEP or by ECIES.

import {
  createCipheriv,
  createDecipheriv,
  createECDH,
  createHash,
  createHmac,
  createPrivateKey,
  createPublicKey,
  type CipherGCMTypes,
  type KeyObject,
  privateDecrypt,
  publicEncrypt,
  randomBytes,
  timingSafeEqual,
} from 'node:crypto';
import type { WrappedKey } from '../wire/encryption-fields.ts';
import type { PemKey } from './options.ts';

/** The key that encrypts payloads, and the forms in which it travels with them. */
export interface DataKey {
  secret: Buffer;
  wrapped: readonly WrappedKey[];
}

const IV_SIZE = 12;
const TAG_SIZE = 16;
/** The tag, and the metadata's field for the IV. */
export const ENCRYPTION_OVERHEAD = TAG_SIZE + IV_SIZE + 2;
const MAC_KEY_SIZE = 16;
const SHA1_SIZE = 20;
const OAEP = { oaepHash: 'sha1' };

function gcmFor(secret: Buffer): CipherGCMTypes {
  return `aes-${secret.length * 8}-gcm` as CipherGCMTypes;
}

export function encryptPayload(secret: Buffer, payload: Buffer): { iv: Buffer; encrypted: Buffer } {
  const iv = randomBytes(IV_SIZE);
  const cipher = createCipheriv(gcmFor(secret), secret, iv);
  return { iv, encrypted: Buffer.concat([cipher.update(payload), cipher.final(), cipher.getAuthTag()]) };
}

export function decryptPayload(secret: Buffer, iv: Buffer, encrypted: Buffer): Buffer {
  const cipher = createDecipheriv(gcmFor(secret), secret, iv, { authTagLength: TAG_SIZE });
  cipher.setAuthTag(encrypted.subarray(-TAG_SIZE));
  return Buffer.concat([cipher.update(encrypted.subarray(0, -TAG_SIZE)), cipher.final()]);
}

/**
 * ECIES as Bouncy Castle has it, which Java's client uses and Node lacks. KDF2 with SHA-1 stretches the sender's point
 * and the shared secret into an HMAC key and a mask. The result is the point, the masked data and the HMAC.
 */
function ecies(point: Buffer, shared: Buffer, size: number): Record<'mask' | 'mac', (data: Buffer) => Buffer> {
  const blocks = Array.from({ length: Math.ceil((MAC_KEY_SIZE + size) / SHA1_SIZE) }, (_, index) => {
    const counter = Buffer.alloc(4);
    counter.writeUInt32BE(index + 1);
    return createHash('sha1').update(point).update(shared).update(counter).digest();
  });
  const stream = Buffer.concat(blocks);
  // The length of the encoding parameter, which Pulsar leaves out.
  const noParameter = Buffer.alloc(8);
  return {
    mask: (data) => Buffer.from(data.map((byte, index) => byte ^ stream[MAC_KEY_SIZE + index]!)),
    mac: (data) => createHmac('sha1', stream.subarray(0, MAC_KEY_SIZE)).update(data).update(noParameter).digest(),
  };
}

function curveOf(key: KeyObject): string {
  const curve = key.asymmetricKeyDetails?.namedCurve;
  if (curve) return curve;
  throw new Error(`Pulsar takes RSA keys and keys on a named curve, not this ${key.asymmetricKeyType} key`);
}

/** OpenSSL's own refusal names no cause. */
function readKey(pem: PemKey, create: (pem: Buffer) => KeyObject): KeyObject {
  try {
    return create(Buffer.from(pem));
  } catch (cause) {
    throw new Error('it is not such a key in PEM, with LF or CRLF line ends and no passphrase', { cause });
  }
}

export function wrapSecret(pem: PemKey, secret: Buffer): Buffer {
  const key = readKey(pem, createPublicKey);
  if (key.asymmetricKeyType === 'rsa') return publicEncrypt({ key, ...OAEP }, secret);
  const sender = createECDH(curveOf(key));
  const point = sender.generateKeys();
  const { x, y } = key.export({ format: 'jwk' });
  const recipient = Buffer.concat([Buffer.of(4), Buffer.from(x!, 'base64url'), Buffer.from(y!, 'base64url')]);
  const { mask, mac } = ecies(point, sender.computeSecret(recipient), secret.length);
  const masked = mask(secret);
  return Buffer.concat([point, masked, mac(masked)]);
}

export function unwrapSecret(pem: PemKey, wrapped: Buffer): Buffer {
  const key = readKey(pem, createPrivateKey);
  if (key.asymmetricKeyType === 'rsa') return privateDecrypt({ key, ...OAEP }, wrapped);
  const recipient = createECDH(curveOf(key));
  recipient.setPrivateKey(key.export({ format: 'jwk' }).d!, 'base64url');
  const point = wrapped.subarray(0, recipient.getPublicKey().length);
  const masked = wrapped.subarray(point.length, -SHA1_SIZE);
  const { mask, mac } = ecies(point, recipient.computeSecret(point), masked.length);
  if (!timingSafeEqual(mac(masked), wrapped.subarray(-SHA1_SIZE))) throw new Error('it is another key');
  return mask(masked);
}
