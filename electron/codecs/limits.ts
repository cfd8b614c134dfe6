/** A message, or a batch or value once decompressed, that is larger than this is reported and not read. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
