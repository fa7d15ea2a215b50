-- Lets a hub's owner manage the hub's roles. A superuser runs it, any number of times:
--   psql --set owner=greengrocer --set database=greengrocer --file grant-roles.sql
-- From PostgreSQL 16 on, CREATEROLE covers only the roles that one is an administrator of. Roles that were made
-- before an upgrade to 16 have none, so `hub join` and `hub remove` would be denied.
SELECT format('GRANT %I TO %I WITH ADMIN TRUE, INHERIT FALSE, SET FALSE', rolname, :'owner')
FROM pg_roles
WHERE current_setting('server_version_num')::integer >= 160000
    AND starts_with(rolname, left(:'database', 40) || '_')
    AND substr(rolname, length(left(:'database', 40)) + 2) ~ '^(scales|offices|[0-9a-f]{12})$'
\gexec
