/** A schema as the broker stores it. */
export interface SchemaInfo {
  /** The protocol's name for the type, such as `Avro`, `Json`, `String`, `Int64` or `ProtobufNative`. */
  type: string;
  name?: string | undefined;
  data?: Uint8Array | string | undefined;
  properties?: Record<string, string> | undefined;
}

export interface ValueCodec<T> {
  /** What to register with the topic. Without it the topic's schema is neither set nor checked. */
  info?: SchemaInfo | undefined;
  encode(value: T): Uint8Array;
  decode(bytes: Buffer): T;
  /** For formats that cannot be read without the version that wrote them. */
  decoderFor?: ((writer: SchemaInfo) => (bytes: Buffer) => T) | undefined;
  /** Gives what a producer uses in its place on a topic that has a schema. */
  forTopic?: ((latest: SchemaInfo) => ValueCodec<T>) | undefined;
}
