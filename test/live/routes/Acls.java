package kferry.judge;

import org.apache.kafka.common.acl.AclBindingFilter;

public final class Acls {
  /** The principal and operation of each ACL on one topic, sorted. */
  public static Object onTopic(Call call) throws Exception {
    return call.admin().describeAcls(AclBindingFilter.ANY).values().get().stream()
        .filter(acl -> acl.pattern().name().equals(call.text("topic")))
        .map(acl -> acl.entry().principal() + " " + acl.entry().operation())
        .sorted()
        .toList();
  }
}
