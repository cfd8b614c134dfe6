/** The text of a PEM file with an RSA or elliptic-curve key. */
export type PemKey = string | Uint8Array;

/** `metadata`, such as the key's version, travels with each message and is given to the consumer's `privateKey`. */
export type PublicKeyAnswer = PemKey | { key: PemKey; metadata?: Record<string, string> | undefined };

export interface ProducerEncryption {
  /** Any one of their private keys opens a message. */
  keyNames: readonly string[];
  /** Asked again every four hours, when the data key is replaced. */
  publicKey(name: string): PublicKeyAnswer | Promise<PublicKeyAnswer>;
  /** When a public key cannot be had. By default the creation fails. */
  onFailure?: 'fail' | 'send-unencrypted' | undefined;
}

export interface ConsumerEncryption {
  /** Asked for each name on a message until one fits. Gives nothing for a key that it does not have. */
  privateKey(name: string, metadata: Record<string, string>): PemKey | undefined | Promise<PemKey | undefined>;
  /**
   * When a message cannot be decrypted. By default it is handed over with its `error`. `discard` acknowledges it and
   * tells `onError`. `fail` ends the consumer, and leaves the message unacknowledged.
   */
  onFailure?: 'deliver' | 'discard' | 'fail' | undefined;
}
