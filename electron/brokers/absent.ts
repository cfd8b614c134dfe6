/** Stands in for a capability that a cluster or a topic lacks. */
export interface Absent {
  /** Why, in the broker's own words, as sentences that are ready to show. */
  absent: string;
}
