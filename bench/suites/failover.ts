import { groups } from '../failover/groups.ts';
import { map } from '../failover/map.ts';
import { rereads } from '../failover/rereads.ts';
import { verify } from '../failover/verify.ts';

export default [rereads, groups, map, ...verify];
