-- Reads hosts.
-- Input:  reads: a list of {host, archive?}
-- Output: for each, {the fields and values of its hash, its archive's chunks if they were asked for}

local replies = {}
for index, read in ipairs(input.reads) do
  replies[index] = {
    redis.call('HGETALL', key('host', read.host)),
    read.archive and redis.call('ZRANGE', key('archive', read.host), 0, -1) or {},
  }
end
return replies
