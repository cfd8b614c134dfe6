import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.SplittableRandom;

/** Generated messages. Each depends on its sequence number alone, and has enough noise to compress as real data does. */
record Orders(int keys, long needleEvery) {
  private static final String[] STATUSES = {"created", "paid", "packed", "shipped", "delivered"};
  private static final String[] CITIES = {"Lisbon", "Osaka", "Nairobi", "Toronto", "Helsinki", "Santiago", "Pune"};

  static Orders of(JsonNode request) {
    return new Orders(request.path("keys").asInt(1000), request.path("needleEvery").asLong());
  }

  Outgoing message(long seq) {
    var random = new SplittableRandom(seq);
    boolean needle = needleEvery > 0 && (seq + 1) % needleEvery == 0;
    String json = "{\"seq\":" + seq
        + ",\"status\":\"" + (needle ? "needle" : STATUSES[random.nextInt(STATUSES.length)])
        + "\",\"amount\":" + seq * 7919 % 100_000
        + ",\"currency\":\"EUR\",\"customer\":{\"id\":\"c-" + random.nextInt(1_000_000)
        + "\",\"city\":\"" + CITIES[random.nextInt(CITIES.length)]
        + "\"},\"items\":[{\"sku\":\"sku-" + random.nextInt(10_000) + "\",\"quantity\":" + random.nextInt(1, 9)
        + "},{\"sku\":\"sku-" + random.nextInt(10_000) + "\",\"quantity\":" + random.nextInt(1, 9)
        + "}],\"trace\":\"t-" + Long.toUnsignedString(random.nextLong(), 36)
        + "\",\"note\":\"Leave the parcel with the concierge if nobody answers the door before six.\"}";
    return new Outgoing("k" + seq % keys, null, json.getBytes(), Map.of(), 0, null, 0);
  }
}
