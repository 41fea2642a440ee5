package kferry.judge;

import static kferry.judge.Call.object;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;

/** Committed offsets, and live members that read in the background. */
public final class Groups {
  private final Call call;
  private final Queue<Object> seen = new ConcurrentLinkedQueue<>();
  private final FutureTask<Object> task = new FutureTask<>(this::run);
  private volatile Set<TopicPartition> assignment = Set.of();
  private volatile long count;
  private volatile boolean leaving;

  private Groups(Call call) {
    this.call = call;
  }

  public static Object names(Call call) throws Exception {
    return call.admin().listGroups().all().get().stream().map(GroupListing::groupId).sorted().toList();
  }

  public static Object offsets(Call call) throws Exception {
    List<Object> offsets = new ArrayList<>();
    call.admin().listConsumerGroupOffsets(call.text("group")).partitionsToOffsetAndMetadata().get().forEach((at, commit) -> {
      if (commit == null) return;
      offsets.add(object("topic", at.topic(), "partition", at.partition(), "offset", commit.offset(), "metadata", commit.metadata()));
    });
    return offsets;
  }

  public static Object commit(Call call) throws Exception {
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (JsonNode commit : call.get("offsets")) {
      offsets.put(Topics.partitionOf(commit), new OffsetAndMetadata(commit.get("offset").asLong(), commit.path("metadata").asText("")));
    }
    return call.admin().alterConsumerGroupOffsets(call.text("group"), offsets).all().get();
  }

  public static Object delete(Call call) throws Exception {
    return call.admin().deleteConsumerGroups(List.of(call.text("group"))).all().get();
  }

  public static Object join(Call call) {
    var member = new Groups(call);
    new Thread(member.task).start();
    return call.keep(member);
  }

  public static Object progress(Call call) throws Exception {
    var member = call.kept(Groups.class);
    if (member.task.isDone()) member.task.get();
    var assigned = member.assignment.stream().map(at -> object("topic", at.topic(), "partition", at.partition())).toList();
    return object("count", member.count, "assigned", assigned);
  }

  public static Object leave(Call call) throws Exception {
    var member = call.kept(Groups.class);
    member.leaving = true;
    return member.task.get();
  }

  private Object run() {
    long limit = call.get("limit").asLong(Long.MAX_VALUE);
    Map<String, Object> defaults = Map.of("group.id", call.text("group"), "group.protocol", call.get("protocol").asText("classic"));
    try (var consumer = call.consumer(defaults)) {
      consumer.subscribe(Call.list(call.get("topics"), JsonNode::asText));
      Map<TopicPartition, OffsetAndMetadata> uncommitted = new HashMap<>();
      while (!leaving) {
        if (count >= limit) consumer.pause(consumer.assignment());
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          if (count >= limit) break;
          seen.add(object("topic", record.topic(), "partition", record.partition(), "offset", record.offset(),
              "number", Numbered.numberOf(record.value())));
          uncommitted.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
          count++;
        }
        assignment = Set.copyOf(consumer.assignment());
        uncommitted.keySet().retainAll(assignment);
        if (call.get("commit").asBoolean(true) && !uncommitted.isEmpty() && committed(consumer, uncommitted)) uncommitted.clear();
      }
    }
    return seen;
  }

  private static boolean committed(Consumer<byte[], byte[]> consumer, Map<TopicPartition, OffsetAndMetadata> offsets) {
    try {
      consumer.commitSync(offsets, Duration.ofSeconds(10));
      return true;
    } catch (RetriableException | CommitFailedException | RebalanceInProgressException passing) {
      return false;
    }
  }
}
