/** A damaged store that Weir has moved out of its way. */
export interface StoreDamage {
  /** Where the damaged file is now. */
  keptAt: string;
  message: string;
}
