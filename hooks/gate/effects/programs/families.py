"""Which modules of `hazards` concern a program, so that a call loads only those."""

VERBS = {
    **dict.fromkeys(("upload", "put", "send", "attach", "paste", "share"), "uploads"),
    "rpc": "data",
    "eval": "data",
}
"""For a program that the gate does not know, by one of its first words."""

FAMILIES = {
    # A module of `hazards`, and the programs in its tables.
    "data": "artisan aws beeline bq cbt celery clickhouse clickhouse-client cockroach console consul "
    "convex cqlsh curator_cli cypher-shell db2 django-admin dolt dropdb drush duckdb etcdctl "
    "flask fly flyctl gcloud harlequin heroku hive iex impala-shell influx invoke-sqlcmd isql "
    "kafka-topics kafka-topics.sh keydb-cli litecli manage.py mariadb mariadb-admin mix mongo "
    "mongoimport mongorestore mongosh mssql-cli mycli mysql mysqladmin mysqlsh neo4j-admin "
    "nodetool pg_dropcluster pg_restore pgcli presto prisma pscale psql rabbitmqctl rails railway "
    "redis-cli rpk snow snowsql spark-sql sql sqlcl sqlcmd sqlite sqlite-utils sqlplus supabase "
    "surreal trino tsql turso usql valkey-cli vault vsql wp wrangler ycqlsh ysqlsh",
    "migrations": "ace airflow alembic artisan atlas buffalo bun cake composer console db-migrate dbmate diesel "
    "django-admin dotnet dotnet-ef drizzle-kit drush edgedb flask flyway gel goose gradle gradlew "
    "graphile-migrate hanami hasura just knex kysely liquibase magento make manage.py migrate "
    "mikro-orm mise mix mvn mvnw npm payload phinx pnpm prisma rails rake redwood rw sbt "
    "sea-orm-cli sequelize sequelize-cli skeema soda spark sqitch sqlpackage sqlx supabase task "
    "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm wasp yarn yii yoyo",
    "infrastructure": "aliyun amplify atlas aws aws-cdk az azcopy azd b2 bq cdk cdktf cf civo confluent copilot "
    "databricks doctl dokku eb eksctl exo firebase fly flyctl gcloud gsutil hcloud heroku "
    "ibmcloud incus kamal kops koyeb linode-cli lxc mc modal multipass neon neonctl netlify nomad "
    "ntl oci openstack platform pscale pulumi railway rclone remove-azresourcegroup "
    "remove-azsqldatabase remove-azstorageaccount remove-azvm remove-azwebapp render s3cmd s5cmd "
    "sam scw serverless sls sst supabase terminus terraform terragrunt tofu turso upctl upstash "
    "upsun vagrant vc vercel virsh vultr-cli wrangler yc zfs",
    "clusters": "argocd colima crictl ddev docker docker-compose flux helm helmfile k k3d kind kubeadm "
    "kubectl lando limactl microk8s minikube nerdctl oc orb podman podman-compose sail skaffold "
    "talosctl tilt velero",
    "publishing": "anaconda buf bun butler cabal cargo changeset choco conan crane dart deno docker dotnet eas "
    "fastlane flit flutter gem gh glab gleam goreleaser gradle gradlew hatch helm hf "
    "huggingface-cli jreleaser jsr lein lerna luarocks maturin melos mix mvn mvnw np npm nuget nx "
    "oras ovsx pdm pnpm pod podman poetry publish-module rake rebar release-it rye sbt "
    "semantic-release skopeo stack swift twine uv vsce yarn",
    "processes": "fkill halt kill killall killall5 loginctl pkill pm2 poweroff reboot shutdown stop-process "
    "systemctl taskkill tmux wsl",
    "uploads": "aws az azcopy databricks gcloud gh gist glab gsutil mail mailx mc mutt nc ncat ncftpput "
    "netcat pastebinit rclone s3cmd sendmail socat supabase swaks transfer wrangler",
    "elsewhere": "ansible aws az docker docker-compose fly flyctl gcloud heroku incus k kubectl lxc multipass "
    "nerdctl oc podman podman-compose ssh vagrant",
}
HAZARDS: dict[str, list[str]] = {}
for _family, _names in FAMILIES.items():
    for _name in _names.split():
        HAZARDS.setdefault(_name, []).append(_family)
