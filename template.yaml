AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: imgpress, an image upload service that compresses in the background.

# The sections come in this order: parameters, functions, roles, secrets, API, storage, renders, queues, database,
# network, alarms, outputs. docs/deploy.md explains the choices. tests/stack/ checks that the numbers here
# agree with each other and with the code.
#
# Two terms recur. A "wakeup" is an SQS message that tells compress or deliver to look in Postgres for work; the work
# itself is never in the message. A "lease" is how long a worker may hold a job before the reaper takes the worker for
# dead and puts the job back in the queue.

Parameters:
  Size:
    Description: >-
      Sets the stack's limits so that they fit together. trial fits a new or free AWS account, standard takes 20 uploads
      a second, and large takes 200. `imgpress doctor` says which fits your account.
    Type: String
    AllowedValues: [trial, standard, large]
    Default: standard
  AlarmEmail:
    Description: >-
      The address that alarms are mailed to. AWS first mails it a link to confirm. If this is empty, alarms go only to
      the SNS topic, which then has no subscriber.
    Type: String
    Default: ""
  AllowedOrigins:
    Description: >-
      The web origins whose pages may call the API and upload to the bucket, such as https://app.example.com, with commas
      between them. If this is empty, browsers let no page on another origin do so.
    Type: CommaDelimitedList
    Default: ""
  PublicDomains:
    Description: >-
      Your own host names for pictures, such as images.example.com, with commas between them. New URLs use the first.
      The others, and CloudFront's own name, keep working.
    Type: CommaDelimitedList
    AllowedPattern: '([a-z0-9-]+(\.[a-z0-9-]+)+)?'
    ConstraintDescription: must be host names in lower case, without https://
    Default: ""
  PublicCertificateArn:
    Description: The ARN of an ACM certificate for every name in PublicDomains. CloudFront needs it to be in us-east-1.
    Type: String
    AllowedPattern: '(arn:[\w-]+:acm:us-east-1:\d{12}:certificate/[\w-]+)?'
    ConstraintDescription: must be the ARN of an ACM certificate in us-east-1
    Default: ""
  ApiDomains:
    Description: Your own host names for the API, with commas between them. CloudFront's own name keeps working.
    Type: CommaDelimitedList
    AllowedPattern: '([a-z0-9-]+(\.[a-z0-9-]+)+)?'
    ConstraintDescription: must be host names in lower case, without https://
    Default: ""
  ApiCertificateArn:
    Description: The ARN of an ACM certificate for every name in ApiDomains. CloudFront needs it to be in us-east-1.
    Type: String
    AllowedPattern: '(arn:[\w-]+:acm:us-east-1:\d{12}:certificate/[\w-]+)?'
    ConstraintDescription: must be the ARN of an ACM certificate in us-east-1
    Default: ""
  EdgeCacheSeconds:
    Description: >-
      For how many seconds CloudFront serves a public file or a render before it checks that the picture still exists.
      This is the longest that it can go on serving a picture that was deleted or hidden.
    Type: Number
    MinValue: 1
    MaxValue: 31536000
    Default: 300
  ConsoleEnabled:
    Description: Whether the API serves the console for support staff, at /console.
    Type: String
    AllowedValues: ["false", "true"]
    Default: "true"
  RenderEnabled:
    Description: Whether pictures can be fetched at any size by their render URLs.
    Type: String
    AllowedValues: ["false", "true"]
    Default: "true"
  RenderSizes:
    Description: >-
      The only sizes that may be rendered, with commas between them. Write 640 for a width, x480 for a height, and
      200x200 for both. If this is empty, every size is allowed.
    Type: String
    AllowedPattern: '( *(([1-9]\d{0,2}|[1-3]\d{3}|40[0-8]\d|409[0-6])?[xX])?([1-9]\d{0,2}|[1-3]\d{3}|40[0-8]\d|409[0-6]) *(,|$))*'
    ConstraintDescription: must be sizes such as 320,640,x480,200x200, with no side over 4096
    MaxLength: 1000
    Default: ""
  RenderRateLimit:
    Description: >-
      How many requests a second API Gateway lets through to the render function. A request that CloudFront answers from
      its cache does not count, but one with which it checks its copy does. 0 follows Size.
    Type: Number
    MinValue: 0
    Default: "0"
  RenderBurstLimit:
    Description: >-
      How many of those requests it lets through in one burst. A page asks for all of its pictures at once. 0 follows
      Size.
    Type: Number
    MinValue: 0
    Default: "0"
  RenderConcurrency:
    Description: How many instances Lambda reserves for the render function, which cannot run more. 0 follows Size.
    Type: Number
    MinValue: 0
    Default: "0"
  RenderMemoryMb:
    Description: The render function's memory, from 512. CPU comes with it. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 10240
    Default: "0"
  RenderTimeoutSeconds:
    Description: For how many seconds a render may be encoded before the request is redirected to the stored picture.
    Type: Number
    MinValue: 1
    MaxValue: 20
    Default: 10
  DatabaseUrlSecret:
    Description: >-
      To use your own Postgres, the name of a Secrets Manager secret that holds its URL. If this is empty, the stack
      makes a private RDS database.
    Type: String
    AllowedPattern: '(arn:[\w:-]+:)?[\w/+=.@-]*'
    ConstraintDescription: must be the name or ARN of a Secrets Manager secret, not the URL itself
    Default: ""
  CompressDatabaseUrlSecret:
    Description: >-
      Only with your own Postgres, and only if its main role may not create roles. The name of a second secret, which
      holds the URL of a role that you have made for the compress function. The stack lets that role do nothing but run
      jobs. If this is empty, the stack creates the role itself.
    Type: String
    AllowedPattern: '(arn:[\w:-]+:)?[\w/+=.@-]*'
    ConstraintDescription: must be the name or ARN of a Secrets Manager secret, not the URL itself
    Default: ""
  DatabaseCaPem:
    Description: >-
      The certificate of the authority that signed the database's TLS certificate, as PEM on one line. It is needed only
      if that authority is neither a public one nor one of the RDS authorities that are built in.
    Type: String
    # This becomes an environment variable, and Lambda allows 4 KB for all of a function's variables together.
    MaxLength: 2400
    Default: ""
  DatabaseClass:
    Description: The RDS instance class. If this is empty, it follows Size.
    Type: String
    Default: ""
  DatabaseBackupDays:
    Description: For how many days RDS keeps backups to restore from. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 35
    Default: "0"
  DatabaseMultiAz:
    Description: Whether RDS keeps a standby database in a second availability zone. That doubles the database's price.
    Type: String
    AllowedValues: ["false", "true"]
    Default: "false"
  DatabaseProxy:
    Description: >-
      Whether the functions connect through RDS Proxy, which lets any number of their instances share the database's few
      connections. AWS refuses it to an account on its free plan.
    Type: String
    AllowedValues: ["false", "true"]
    Default: "false"
  DatabaseSnapshot:
    Description: >-
      The name of an RDS snapshot to restore the database from. Once you have set it, leave it set, in samconfig.toml
      too. Clearing it would replace the database with an empty one, so the stack refuses such a deploy.
    Type: String
    Default: ""
  DatabasePasswordGeneration:
    Description: Raise this number and deploy to replace the database passwords that the stack has generated.
    Type: Number
    MinValue: 1
    Default: 1
  SigningSecretGeneration:
    Description: >-
      Raise this number and deploy to replace the secret that signs tokens. Every existing token then stops working,
      unless you set PreviousSigningSecretGeneration to the old number.
    Type: Number
    MinValue: 1
    Default: 1
  PreviousSigningSecretGeneration:
    Description: >-
      An earlier value of SigningSecretGeneration. Tokens that were signed with its secret are still accepted, so that
      replacing the secret signs nobody out. 0 accepts only the current secret.
    Type: Number
    MinValue: 0
    Default: "0"
  RenderSecretGeneration:
    Description: >-
      Raise this number and deploy to replace the secret that signs private render URLs. Those URLs then stop working,
      unless you set PreviousRenderSecretGeneration to the old number.
    Type: Number
    MinValue: 1
    Default: 1
  PreviousRenderSecretGeneration:
    Description: An earlier value of RenderSecretGeneration, whose URLs are still accepted. 0 accepts none.
    Type: Number
    MinValue: 0
    Default: "0"
  ApiRateLimit:
    Description: >-
      How many requests a second API Gateway lets through on each of its routes, and also how many it lets through in
      one burst. It answers 429 to the rest. 0 follows Size.
    Type: Number
    MinValue: 0
    Default: "0"
  PollRateLimit:
    Description: >-
      Like ApiRateLimit, but only for GET /project/jobs/{id}, which clients call repeatedly while they wait for a job. 0
      uses the value of ApiRateLimit.
    Type: Number
    MinValue: 0
    Default: "0"
  HttpConcurrency:
    Description: >-
      How many instances Lambda reserves for the upload function, and as many again for api. Neither can run more than
      this. 0 reserves none and sets no limit.
    Type: Number
    MinValue: 0
    Default: "0"
  MaxWaiters:
    Description: How many requests may wait for a job at once. Each occupies an instance of api. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 1000
    Default: "0"
  MaxWebhooksInFlight:
    Description: >-
      How many webhooks one instance of deliver sends at once. Each occupies an instance of relay. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 256
    Default: "0"
  CompressConcurrency:
    Description: >-
      The most instances of the compress function that messages on the wakeup queue may run at once, from 2. Each
      instance runs one job at a time. Scheduled runs come on top of this number. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 1000
    Default: "0"
  CompressMemoryMb:
    Description: The compress function's memory, from 512. CPU comes with it. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 10240
    Default: "0"
  ScheduleMinutes:
    Description: >-
      The minutes between scheduled runs of compress, deliver and the reaper, which cleans up and restarts interrupted
      work. At 15, a serverless database can go to sleep between runs, but retries and deletions then wait up to 15
      minutes too.
    Type: String
    AllowedValues: ["1", "5", "15"]
    Default: "1"
  MaxInflightPerProject:
    Description: >-
      How many of one project's jobs may run at once. It is always less than CompressConcurrency. 0 follows Size.
    Type: Number
    MinValue: 0
    MaxValue: 10000
    Default: "0"
  MaxInputPixels:
    Description: The most pixels that an output, or a picture as it is decoded, may have.
    Type: Number
    MinValue: 1
    MaxValue: 1000000000
    Default: 52000000
  CompressTimeoutSeconds:
    Description: >-
      For how many seconds a job's images may be encoded before the job fails. The stack derives three other times from
      this one. They are the lease (how long a worker may hold a job before it is taken for dead), the timeout of the
      compress function, and the visibility timeout of its queue.
    Type: String
    AllowedValues: ["30", "60", "120", "240"]
    Default: "30"
  MaxAttempts:
    Description: How many times a job is tried before it fails, if its worker or its encoder keeps dying.
    Type: Number
    MinValue: 1
    MaxValue: 100
    Default: 3
  UrlTtlSeconds:
    Description: For how many seconds the signed URL of a private file works.
    Type: Number
    MinValue: 1
    MaxValue: 21600
    Default: 3600
  TrashDays:
    Description: For how many days a deleted file stays in the trash, from which it can be restored.
    Type: Number
    MinValue: 0
    MaxValue: 365
    Default: 7
  JournalDays:
    Description: >-
      For how many days each change to a file stays in the journal, from which a restored database catches up. It must
      cover the oldest backup that you may restore.
    Type: Number
    MinValue: 1
    MaxValue: 365
    Default: 35
  S3TimeoutSeconds:
    Description: >-
      How many seconds one call to S3 may take, with its retries. A call that moves data gets one more second for each
      20 MB.
    Type: Number
    MinValue: 1
    MaxValue: 30
    Default: 10
  LogLevel:
    Description: The least severe level that the functions log. Lines below it are left out.
    Type: String
    AllowedValues: [error, warn, info, debug]
    Default: info
  LogRetentionDays:
    Description: For how many days CloudWatch keeps the logs.
    Type: Number
    AllowedValues: [7, 14, 30, 90, 180, 365]
    Default: 30

Rules:
  # No single range can allow 0 and refuse 1.
  AtLeastTwoWorkers:
    Assertions:
      - Assert: !Not [!Equals [!Ref CompressConcurrency, "1"]]
        AssertDescription: CompressConcurrency must be 2 or more, or 0 to follow Size.

Mappings:
  # Looked up by Size. Each entry applies unless the parameter of its name is set. tests/stack/test_sizes.py adds them up.
  # Lambda gives CPU in proportion to memory, and a whole vCPU from 1769 MB.
  Sizes:
    # An account with 10 executions can reserve none, so only the throttle keeps renders from the API's share. RDS often
    # has no capacity for db.t4g.micro.
    trial:
      CompressMemoryMb: 512
      CompressConcurrency: 2
      MaxInflightPerProject: 1
      MaxWaiters: 1
      MaxWebhooksInFlight: 1
      ApiRateLimit: 5
      RenderMemoryMb: 512
      RenderRateLimit: 1
      RenderBurstLimit: 3
      RenderConcurrency: 0
      DatabaseClass: db.t3.micro
      DatabaseBackupDays: 1
    standard:
      CompressMemoryMb: 2048
      CompressConcurrency: 12
      MaxInflightPerProject: 10
      MaxWaiters: 20
      MaxWebhooksInFlight: 16
      ApiRateLimit: 60
      RenderMemoryMb: 1769
      RenderRateLimit: 100
      RenderBurstLimit: 300
      RenderConcurrency: 200
      DatabaseClass: db.t4g.small
      DatabaseBackupDays: 7
    large:
      CompressMemoryMb: 2048
      CompressConcurrency: 120
      MaxInflightPerProject: 100
      MaxWaiters: 200
      MaxWebhooksInFlight: 32
      ApiRateLimit: 600
      RenderMemoryMb: 1769
      RenderRateLimit: 500
      RenderBurstLimit: 1000
      RenderConcurrency: 300
      DatabaseClass: db.m6g.large
      DatabaseBackupDays: 14
  # Looked up by ScheduleMinutes. SilentReaperAlarm fires once the reaper has finished no run for SilenceSeconds.
  Schedules:
    "1": { Expression: rate(1 minute), SilenceSeconds: 600 }
    "5": { Expression: rate(5 minutes), SilenceSeconds: 1200 }
    "15": { Expression: rate(15 minutes), SilenceSeconds: 3600 }
  # Looked up by CompressTimeoutSeconds. Function is the timeout of compress, and Visibility is the visibility timeout
  # of its queue. A worker starts a job only if the job's whole lease fits in what is left of the function's timeout.
  # Function is therefore 90 seconds more than Lease, and an invocation starts jobs during those first 90 seconds.
  JobSeconds:
    "30": { Lease: 90, Function: 180, Visibility: 1080 }
    "60": { Lease: 180, Function: 270, Visibility: 1620 }
    "120": { Lease: 360, Function: 450, Visibility: 2700 }
    "240": { Lease: 720, Function: 810, Visibility: 4860 }

Conditions:
  HasRds: !Equals [!Ref DatabaseUrlSecret, ""]
  HasProxy: !And [!Condition HasRds, !Equals [!Ref DatabaseProxy, "true"]]
  HasCompressUrl: !Not [!Equals [!Ref CompressDatabaseUrlSecret, ""]]
  GeneratesCompressPassword: !Or [!Condition HasRds, !Not [!Condition HasCompressUrl]]
  NamesCompressRole: !And [!Not [!Condition HasRds], !Not [!Condition HasCompressUrl]]
  HasSnapshot: !Not [!Equals [!Ref DatabaseSnapshot, ""]]
  HasPreviousSigningSecret: !Not [!Equals [!Ref PreviousSigningSecretGeneration, "0"]]
  HasConsole: !Equals [!Ref ConsoleEnabled, "true"]
  Renders: !Equals [!Ref RenderEnabled, "true"]
  HasPreviousRenderSecret: !Not [!Equals [!Ref PreviousRenderSecretGeneration, "0"]]
  ReservesRenders: !Or [!Condition SetsRenderConcurrency, !Not [!Equals [!Ref Size, trial]]]
  HasPublicDomain: !Not [!Equals [!Join ["", !Ref PublicDomains], ""]]
  HasApiDomain: !Not [!Equals [!Join ["", !Ref ApiDomains], ""]]
  HasOrigins: !Not [!Equals [!Join ["", !Ref AllowedOrigins], ""]]
  HasHttpConcurrency: !Not [!Equals [!Ref HttpConcurrency, "0"]]
  HasPollRateLimit: !Not [!Equals [!Ref PollRateLimit, "0"]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  SetsCompressMemoryMb: !Not [!Equals [!Ref CompressMemoryMb, "0"]]
  SetsCompressConcurrency: !Not [!Equals [!Ref CompressConcurrency, "0"]]
  SetsMaxInflightPerProject: !Not [!Equals [!Ref MaxInflightPerProject, "0"]]
  SetsMaxWaiters: !Not [!Equals [!Ref MaxWaiters, "0"]]
  SetsMaxWebhooksInFlight: !Not [!Equals [!Ref MaxWebhooksInFlight, "0"]]
  SetsApiRateLimit: !Not [!Equals [!Ref ApiRateLimit, "0"]]
  SetsRenderMemoryMb: !Not [!Equals [!Ref RenderMemoryMb, "0"]]
  SetsRenderRateLimit: !Not [!Equals [!Ref RenderRateLimit, "0"]]
  SetsRenderBurstLimit: !Not [!Equals [!Ref RenderBurstLimit, "0"]]
  SetsRenderConcurrency: !Not [!Equals [!Ref RenderConcurrency, "0"]]
  SetsDatabaseClass: !Not [!Equals [!Ref DatabaseClass, ""]]
  SetsDatabaseBackupDays: !Not [!Equals [!Ref DatabaseBackupDays, "0"]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [x86_64]
    Handler: bootstrap
    # The functions report metrics by printing lines in CloudWatch's embedded metric format. The Text format passes
    # those lines on unchanged, which CloudWatch needs in order to recognise them. Our log lines are JSON already.
    LoggingConfig: { LogFormat: Text, LogGroup: !Ref FunctionLogs }
    VpcConfig: !If
      - HasRds
      - SubnetIds: [!Ref SubnetA, !Ref SubnetB]
        SecurityGroupIds: [!Ref FunctionSecurityGroup]
        Ipv6AllowedForDualStack: true
      # "No VPC" is written out in full for a stack that moves from RDS to its own Postgres. If VpcConfig were merely
      # left out, the functions would keep their IPv6 setting without a VPC, and their update would fail.
      - { SubnetIds: [], SecurityGroupIds: [], Ipv6AllowedForDualStack: false }
    Environment:
      Variables:
        DATABASE_URL: !If
          - HasRds
          - !Sub
            - postgres://imgpress:{{resolve:secretsmanager:${DatabaseSecret}:SecretString:password}}@${Host}/imgpress?sslmode=verify-full${After}
            - Host: !If [HasProxy, !GetAtt Proxy.Endpoint, !GetAtt Database.Endpoint.Address]
              # The functions ignore the `after` parameter of this URL. It is here only to refer to ProxyTargets, which
              # makes CloudFormation wait until the proxy has its database. DependsOn cannot do that, because it cannot
              # name a resource that exists only under a condition.
              After: !If [HasProxy, !Sub "&after=${ProxyTargets}", ""]
          - !Sub "{{resolve:secretsmanager:${DatabaseUrlSecret}}}"
        DATABASE_CA_PEM: !Ref DatabaseCaPem
        BUCKET: !Ref Bucket
        SHORT_TERM_BUCKET: !Ref ShortTermBucket
        METRICS_STACK: !Ref AWS::StackName
        # The functions can leave the VPC only over IPv6. SQS's usual host name has no IPv6 address, and this one has.
        AWS_ENDPOINT_URL_SQS: !If [HasRds, !Sub "https://sqs.${AWS::Region}.api.aws", !Ref AWS::NoValue]
        # Empty means AWS's own S3. These two are listed because `sam local invoke` can override only the variables that
        # the template names.
        AWS_ENDPOINT_URL_S3: ""
        S3_IS_SEAWEEDFS: ""
        COMPRESS_TIMEOUT_SEC: !Ref CompressTimeoutSeconds
        JOB_LEASE_SEC: !FindInMap [JobSeconds, !Ref CompressTimeoutSeconds, Lease]
        MAX_ATTEMPTS: !Ref MaxAttempts
        MAX_INFLIGHT_PER_PROJECT: !If [SetsMaxInflightPerProject, !Ref MaxInflightPerProject, !FindInMap [Sizes, !Ref Size, MaxInflightPerProject]]
        MAX_WORKERS: !If [SetsCompressConcurrency, !Ref CompressConcurrency, !FindInMap [Sizes, !Ref Size, CompressConcurrency]]
        URL_TTL_SEC: !Ref UrlTtlSeconds
        S3_TIMEOUT_SEC: !Ref S3TimeoutSeconds
        LOG_LEVEL: !Ref LogLevel

Resources:
  # ---------------------------------------------------------------------------------------------- Functions
  # Every function has the workspace's root as its CodeUri. Cargo then gives them all the same dependency features, so
  # each dependency is compiled only once.
  #
  # The functions that hand out URLs wait for Migrations, and so for the distribution and for render. No URL then names a
  # domain or has a signature that is not served yet.

  UploadFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migrations
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: upload } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-upload
      CodeUri: .
      Role: !GetAtt UploadRole.Arn
      MemorySize: 512
      Timeout: 28
      ReservedConcurrentExecutions: !If [HasHttpConcurrency, !Ref HttpConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          PUBLIC_BASE_URL: !Sub
            - https://${Host}
            - Host: !If [HasPublicDomain, !Select [0, !Ref PublicDomains], !GetAtt PublicDistribution.DomainName]
          RENDER_SECRET: !If [Renders, !Sub "{{resolve:secretsmanager:${RenderSecret}}}", !Ref AWS::NoValue]
          WAKEUP_QUEUE_URL: !Ref WakeupQueue
          WEBHOOK_QUEUE_URL: !Ref WebhookQueue
          EDGE_SECRET: !Sub "{{resolve:secretsmanager:${EdgeSecret}}}"
          JWT_SECRET: !Sub "{{resolve:secretsmanager:${SigningSecret}}}"
          JWT_SECRET_PREVIOUS: !If
            - HasPreviousSigningSecret
            - !Sub "{{resolve:secretsmanager:${AWS::StackName}/signing-${PreviousSigningSecretGeneration}}}"
            - !Ref AWS::NoValue

  ApiFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migrations
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: api } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      CodeUri: .
      Role: !GetAtt ApiRole.Arn
      MemorySize: 512
      Timeout: 28
      ReservedConcurrentExecutions: !If [HasHttpConcurrency, !Ref HttpConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          PUBLIC_BASE_URL: !Sub
            - https://${Host}
            - Host: !If [HasPublicDomain, !Select [0, !Ref PublicDomains], !GetAtt PublicDistribution.DomainName]
          RENDER_SECRET: !If [Renders, !Sub "{{resolve:secretsmanager:${RenderSecret}}}", !Ref AWS::NoValue]
          WAKEUP_QUEUE_URL: !Ref WakeupQueue
          WEBHOOK_QUEUE_URL: !Ref WebhookQueue
          MAX_WAITERS: !If [SetsMaxWaiters, !Ref MaxWaiters, !FindInMap [Sizes, !Ref Size, MaxWaiters]]
          CONSOLE_ENABLED: !Ref ConsoleEnabled
          EDGE_SECRET: !Sub "{{resolve:secretsmanager:${EdgeSecret}}}"
          JWT_SECRET: !Sub "{{resolve:secretsmanager:${SigningSecret}}}"
          JWT_SECRET_PREVIOUS: !If
            - HasPreviousSigningSecret
            - !Sub "{{resolve:secretsmanager:${AWS::StackName}/signing-${PreviousSigningSecretGeneration}}}"
            - !Ref AWS::NoValue

  CompressFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migrations
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: compress }
      # cfn-lint takes the DependsOn for redundant, but DATABASE_URL refers to Migrations only under a condition.
      cfn-lint: { config: { ignore_checks: [W3005] } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-compress
      CodeUri: .
      Role: !GetAtt CompressRole.Arn
      MemorySize: !If [SetsCompressMemoryMb, !Ref CompressMemoryMb, !FindInMap [Sizes, !Ref Size, CompressMemoryMb]]
      # The size of /tmp, which must hold the largest upload, of 500 MB, and nine outputs of about 200 MB each.
      EphemeralStorage: { Size: 2560 }
      Timeout: !FindInMap [JobSeconds, !Ref CompressTimeoutSeconds, Function]
      # An instance that runs out of time while jobs are waiting sends a wakeup to its own queue, so that another
      # carries on. Lambda takes 16 such invocations in a row for an endless loop and stops them, unless this is set.
      # The loop cannot be endless: an instance sends that wakeup only if it has got through a job itself.
      RecursiveLoop: Allow
      # Lambda need not retry a scheduled run that fails, because the next scheduled run finds the same work.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Environment:
        Variables:
          # compress decodes untrusted files, so it is the function most likely to be taken over. It therefore connects
          # as a Postgres role that can do nothing but run jobs.
          DATABASE_URL: !If
            - HasRds
            - !Sub
              - postgres://imgpress_compress:{{resolve:secretsmanager:${CompressDatabaseSecret}:SecretString:password}}@${Host}/imgpress?sslmode=verify-full${After}
              - Host: !If [HasProxy, !GetAtt Proxy.Endpoint, !GetAtt Database.Endpoint.Address]
                After: !If [HasProxy, !Sub "&after=${ProxyTargets}", ""]
            - !If
              - HasCompressUrl
              - !Sub "{{resolve:secretsmanager:${CompressDatabaseUrlSecret}}}"
              - !Sub postgres://${Migrations.CompressUser}:{{resolve:secretsmanager:${CompressDatabaseSecret}:SecretString:password}}@${Migrations.CompressAddress}
          MAX_INPUT_PIXELS: !Ref MaxInputPixels
          WAKEUP_QUEUE_URL: !Ref WakeupQueue
          WEBHOOK_QUEUE_URL: !Ref WebhookQueue
      Events:
        Wakeup:
          Type: SQS
          Properties:
            Queue: !GetAtt WakeupQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !If [SetsCompressConcurrency, !Ref CompressConcurrency, !FindInMap [Sizes, !Ref Size, CompressConcurrency]]
        Poll:
          Type: Schedule
          Properties: { Schedule: !FindInMap [Schedules, !Ref ScheduleMinutes, Expression] }

  RenderFunction:
    Type: AWS::Serverless::Function
    # Anyone on the internet can make this function decode a picture. So it gets no database URL, and is not in the VPC.
    IgnoreGlobals: [Environment, VpcConfig]
    # This keeps it from being created beside the database. See the comment there.
    DependsOn: Preparation
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: render } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-render
      CodeUri: .
      Role: !GetAtt RenderRole.Arn
      MemorySize: !If [SetsRenderMemoryMb, !Ref RenderMemoryMb, !FindInMap [Sizes, !Ref Size, RenderMemoryMb]]
      Timeout: 28
      ReservedConcurrentExecutions: !If
        - ReservesRenders
        - !If [SetsRenderConcurrency, !Ref RenderConcurrency, !FindInMap [Sizes, !Ref Size, RenderConcurrency]]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          BUCKET: !Ref Bucket
          PUBLIC_BASE_URL: !Sub
            - https://${Host}
            - Host: !If [HasPublicDomain, !Select [0, !Ref PublicDomains], !GetAtt PublicDistribution.DomainName]
          RENDER_SECRET: !If [Renders, !Sub "{{resolve:secretsmanager:${RenderSecret}}}", !Ref AWS::NoValue]
          RENDER_SECRET_PREVIOUS: !If
            - HasPreviousRenderSecret
            - !Sub "{{resolve:secretsmanager:${AWS::StackName}/render-${PreviousRenderSecretGeneration}}}"
            - !Ref AWS::NoValue
          RENDER_SIZES: !Ref RenderSizes
          RENDER_TIMEOUT_SEC: !Ref RenderTimeoutSeconds
          MAX_INPUT_PIXELS: !Ref MaxInputPixels
          METRICS_STACK: !Ref AWS::StackName
          AWS_ENDPOINT_URL_S3: ""
          S3_TIMEOUT_SEC: !Ref S3TimeoutSeconds
          LOG_LEVEL: !Ref LogLevel

  ReaperFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migrations
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: reaper } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-reaper
      CodeUri: .
      Role: !GetAtt ReaperRole.Arn
      MemorySize: 256
      Timeout: 60
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Environment:
        Variables:
          WAKEUP_QUEUE_URL: !Ref WakeupQueue
          WEBHOOK_QUEUE_URL: !Ref WebhookQueue
          TRASH_DAYS: !Ref TrashDays
          JOURNAL_DAYS: !Ref JournalDays
      Events:
        Sweep:
          Type: Schedule
          Properties: { Schedule: !FindInMap [Schedules, !Ref ScheduleMinutes, Expression] }

  DeliverFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migrations
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: deliver } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-deliver
      CodeUri: .
      Role: !GetAtt DeliverRole.Arn
      MemorySize: 256
      Timeout: 120
      # Like compress, deliver sends a wakeup to its own queue when it runs out of time with work left.
      RecursiveLoop: Allow
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Environment:
        Variables:
          PUBLIC_BASE_URL: !Sub
            - https://${Host}
            - Host: !If [HasPublicDomain, !Select [0, !Ref PublicDomains], !GetAtt PublicDistribution.DomainName]
          RENDER_SECRET: !If [Renders, !Sub "{{resolve:secretsmanager:${RenderSecret}}}", !Ref AWS::NoValue]
          WEBHOOK_QUEUE_URL: !Ref WebhookQueue
          RELAY_FUNCTION: !Ref RelayFunction
          MAX_WEBHOOKS_IN_FLIGHT: !If [SetsMaxWebhooksInFlight, !Ref MaxWebhooksInFlight, !FindInMap [Sizes, !Ref Size, MaxWebhooksInFlight]]
      Events:
        Wakeup:
          Type: SQS
          Properties:
            Queue: !GetAtt WebhookQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }
        Poll:
          Type: Schedule
          Properties: { Schedule: !FindInMap [Schedules, !Ref ScheduleMinutes, Expression] }

  # Most webhook receivers have only an IPv4 address, which the VPC could reach only through a NAT gateway. So deliver
  # has this function, which is outside the VPC, make each call.
  RelayFunction:
    Type: AWS::Serverless::Function
    IgnoreGlobals: [Environment, VpcConfig]
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: relay } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-relay
      CodeUri: .
      Role: !GetAtt RelayRole.Arn
      MemorySize: 256
      Timeout: 20
      Environment:
        Variables:
          LOG_LEVEL: !Ref LogLevel

  # Nothing invokes this. A new account may be refused this much memory, which no API reveals, and any reserved instance.
  # The database waits for it, so such a deploy fails in its first minute and leaves nothing behind.
  SizeProbe:
    Type: AWS::Serverless::Function
    IgnoreGlobals: [Environment, VpcConfig]
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: relay } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-size-probe
      Description: If this cannot be created, the account is too small. Deploy with Size=trial.
      CodeUri: .
      Role: !GetAtt RelayRole.Arn
      MemorySize: !If [SetsCompressMemoryMb, !Ref CompressMemoryMb, !FindInMap [Sizes, !Ref Size, CompressMemoryMb]]
      ReservedConcurrentExecutions: !If [ReservesRenders, 1, !Ref AWS::NoValue]

  AdminFunction:
    Type: AWS::Serverless::Function
    # Every function that an upgrade replaces comes after this one, so none has been stopped if the probe fails.
    DependsOn: SizeProbe
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: admin } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admin
      CodeUri: .
      Role: !GetAtt AdminRole.Arn
      MemorySize: 512
      Timeout: 900
      Environment:
        Variables:
          # admin connects straight to the database. It runs the migrations during a deploy, and a new proxy accepts
          # connections some minutes before it can serve them.
          DATABASE_URL: !If
            - HasRds
            - !Sub postgres://imgpress:{{resolve:secretsmanager:${DatabaseSecret}:SecretString:password}}@${Database.Endpoint.Address}/imgpress?sslmode=verify-full
            - !Sub "{{resolve:secretsmanager:${DatabaseUrlSecret}}}"
          COMPRESS_DATABASE_URL: !If
            - HasRds
            - !Sub postgres://imgpress_compress:{{resolve:secretsmanager:${CompressDatabaseSecret}:SecretString:password}}@${Database.Endpoint.Address}/imgpress?sslmode=verify-full
            - !If [HasCompressUrl, !Sub "{{resolve:secretsmanager:${CompressDatabaseUrlSecret}}}", !Ref AWS::NoValue]
          # Given only a password, admin names the role itself, and Migrations reports the rest of its URL.
          COMPRESS_DATABASE_PASSWORD: !If
            - NamesCompressRole
            - !Sub "{{resolve:secretsmanager:${CompressDatabaseSecret}:SecretString:password}}"
            - !Ref AWS::NoValue

  # This runs once, while the release that is being replaced still serves. It rewrites the headers of the objects that
  # the first release stored, which that release's distribution and signed URLs correct meanwhile. If admin runs out of
  # time, Lambda calls it twice more.
  Preparation:
    Type: Custom::Preparation
    Properties:
      ServiceToken: !GetAtt AdminFunction.Arn
      ServiceTimeout: 3000
      # admin sends its answer to CloudFormation through S3, so the VPC's route to S3 must exist before this runs.
      # Nothing reads this property. It refers to those resources so that CloudFormation waits for them, which DependsOn
      # cannot do for resources that exist only under a condition.
      Needs:
        - !If [HasRds, !Ref S3Endpoint, !Ref AWS::NoValue]
        - !If [HasRds, !Ref SubnetARoutes, !Ref AWS::NoValue]
        - !If [HasRds, !Ref SubnetBRoutes, !Ref AWS::NoValue]

  # This makes CloudFormation invoke admin to apply the migrations: when the stack is created, and again whenever one of
  # the properties below changes. The other functions depend on it, so new code never meets an old schema. It also fails
  # the deploy if the Database property now names a database that lacks the stack's data: see
  # functions/admin/src/database_change.rs.
  Migrations:
    Type: Custom::Migrations
    # A migration can stop the old functions, and the new ones wait for these two. So they are updated first: the
    # distribution is slow, and Lambda may refuse to reserve render's instances.
    DependsOn: [PublicDistribution, RenderFunction]
    Properties:
      ServiceToken: !GetAtt AdminFunction.Arn
      ServiceTimeout: 1200
      LatestMigration: 0020_older_focus
      # `make schema` sets this, so that a change to an SQL function is deployed too.
      SchemaDigest: sha256-44db204d3bc9446a
      Database: !If [HasRds, !GetAtt Database.Endpoint.Address, !Ref DatabaseUrlSecret]
      Snapshot: !If [HasRds, !Ref DatabaseSnapshot, ""]
      # The migrations also set up the Postgres role of compress, so they must run again when its password changes.
      CompressRole: !If [GeneratesCompressPassword, !Ref DatabasePasswordGeneration, !Ref CompressDatabaseUrlSecret]

  # Lambda deactivates a function in a VPC after 14 idle days, and its next invocation then fails. upload, api and admin
  # have no schedule of their own, so this rule sends each of them a harmless event once a day.
  KeepActive:
    Type: AWS::Events::Rule
    Condition: HasRds
    Properties:
      ScheduleExpression: rate(1 day)
      Targets:
        - Id: upload
          Arn: !GetAtt UploadFunction.Arn
          Input: '{"rawPath": "/", "requestContext": {"timeEpoch": 0, "http": {"method": "GET"}}}'
        - Id: api
          Arn: !GetAtt ApiFunction.Arn
          Input: '{"rawPath": "/", "requestContext": {"timeEpoch": 0, "http": {"method": "GET"}}}'
        - Id: admin
          Arn: !GetAtt AdminFunction.Arn
          Input: '{"command": "project", "action": "list"}'

  KeepUploadActive:
    Type: AWS::Lambda::Permission
    Condition: HasRds
    Properties:
      FunctionName: !Ref UploadFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt KeepActive.Arn

  KeepApiActive:
    Type: AWS::Lambda::Permission
    Condition: HasRds
    Properties:
      FunctionName: !Ref ApiFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt KeepActive.Arn

  KeepAdminActive:
    Type: AWS::Lambda::Permission
    Condition: HasRds
    Properties:
      FunctionName: !Ref AdminFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt KeepActive.Arn

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /imgpress/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # -------------------------------------------------------------------------------------------------- Roles
  # Several roles have s3:ListBucket although their function lists nothing. Without that right, S3 answers 403 and not
  # 404 for a missing key, and a function could not tell an object that is gone from one that it may not read.
  #
  # In the bucket, s3:DeleteObject only hides an object. s3:DeleteObjectVersion destroys it or shows it again, and the
  # functions that take uploads or decode them do not have that.

  FunctionPolicy:
    Type: AWS::IAM::ManagedPolicy
    Metadata:
      checkov:
        skip:
          - id: CKV_AWS_111
            comment: Lambda requires its network interface actions on every resource.
    Properties:
      Description: What Lambda itself needs to run any imgpress function.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt FunctionLogs.Arn
          # Lambda uses these actions to connect a function to a VPC, and demands them on every resource. It still uses
          # them for 20 minutes after a function leaves a VPC, so a stack with its own Postgres grants them too, in case
          # it has just moved from RDS. The Deny below applies only to calls made by a function's own code, so only
          # Lambda itself can use them.
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-*

  UploadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: upload
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub "${ShortTermBucket.Arn}/incoming/*"
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub "${ShortTermBucket.Arn}/journal/*"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: [!GetAtt Bucket.Arn, !GetAtt ShortTermBucket.Arn]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WakeupQueue.Arn, !GetAtt WebhookQueue.Arn]

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # api writes only to copy objects: to hide or publish a file, or to give it a source.
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              # It also hides a file, shows it again, and signs the URLs at which a moderator sees a hidden one.
              - Effect: Allow
                Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:GetObjectVersion]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              - Effect: Allow
                Action: [s3:DeleteObjectVersion, s3:PutObject]
                Resource: !Sub "${Bucket.Arn}/styles/*"
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub "${ShortTermBucket.Arn}/incoming/*"
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub "${ShortTermBucket.Arn}/journal/*"
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WakeupQueue.Arn, !GetAtt WebhookQueue.Arn]

  CompressRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: compress
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/private/*
              - Effect: Allow
                Action: [s3:DeleteObject, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              # It hashes the hidden objects of a blocked file.
              - Effect: Allow
                Action: s3:GetObjectVersion
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt WakeupQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WakeupQueue.Arn, !GetAtt WebhookQueue.Arn]

  RenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: render
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Each ? stands for one character of a project's id or an object's name. A variant's key is longer, and render
              # reads one only to show it through a style, when it is private.
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${Bucket.Arn}/private/*"
                  - !Sub "${Bucket.Arn}/public/????????????????????????????????????/????????????????????????????????"
                  - !Sub "${Bucket.Arn}/styles/*"
              # These are uploads as their owners sent them.
              - Effect: Deny
                Action: s3:GetObject
                Resource: !Sub "${Bucket.Arn}/private/*.source"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn

  ReaperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: reaper
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:DeleteObject, s3:DeleteObjectVersion]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              - Effect: Allow
                Action: s3:ListBucketVersions
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: [!Sub "${ShortTermBucket.Arn}/incoming/*", !Sub "${ShortTermBucket.Arn}/journal/*"]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub "${ShortTermBucket.Arn}/journal/*"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt ShortTermBucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WakeupQueue.Arn, !GetAtt WebhookQueue.Arn]

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Bucket.Arn}/private/*"
              - Effect: Allow
                Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage, sqs:SendMessage]
                Resource: !GetAtt WebhookQueue.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt RelayFunction.Arn

  RelayRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # An upgrade moves objects and rewrites their headers, and a repair hides or shows them.
              - Effect: Allow
                Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:GetObject, s3:GetObjectVersion, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/private/*", !Sub "${Bucket.Arn}/public/*"]
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/styles/*
              # An upgrade also moves the direct uploads that an earlier release took there.
              - Effect: Allow
                Action: [s3:DeleteObjectVersion, s3:GetObject]
                Resource: !Sub ${Bucket.Arn}/incoming/*
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: !Sub "${ShortTermBucket.Arn}/incoming/*"
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub "${ShortTermBucket.Arn}/journal/*"
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${Bucket.Arn}/former-databases/*", !Sub "${Bucket.Arn}/lost-and-found/*"]
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: [!GetAtt Bucket.Arn, !GetAtt ShortTermBucket.Arn]
              - Effect: Allow
                Action: s3:GetBucketVersioning
                Resource: !GetAtt Bucket.Arn

  # ------------------------------------------------------------------------------------------------ Secrets
  # A secret is rotated by raising its generation parameter, which is part of its name. The new name makes
  # CloudFormation create a new secret and update whatever refers to it. Changing the value of an existing secret would
  # update nothing, because values are copied only when a reference changes.

  SigningSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    # The old secret is kept when it is replaced, so that PreviousSigningSecretGeneration can still name it.
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/signing-${SigningSecretGeneration}
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  RenderSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/render-${RenderSecretGeneration}
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  EdgeSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Description: Tells the HTTP functions that a request came through ApiDistribution.
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  DatabaseSecret:
    Type: AWS::SecretsManager::Secret
    Condition: HasRds
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: !Sub ${AWS::StackName}/database-${DatabasePasswordGeneration}
      GenerateSecretString:
        SecretStringTemplate: '{"username": "imgpress"}'
        GenerateStringKey: password
        PasswordLength: 40
        ExcludePunctuation: true

  CompressDatabaseSecret:
    Type: AWS::SecretsManager::Secret
    Condition: GeneratesCompressPassword
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: !Sub ${AWS::StackName}/compress-database-${DatabasePasswordGeneration}
      GenerateSecretString:
        SecretStringTemplate: '{"username": "imgpress_compress"}'
        GenerateStringKey: password
        PasswordLength: 40
        ExcludePunctuation: true

  # ---------------------------------------------------------------------------------------------------- API

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      CorsConfiguration: !If
        - HasOrigins
        - AllowOrigins: !Ref AllowedOrigins
          AllowMethods: [GET, HEAD, POST, PUT, PATCH, DELETE]
          AllowHeaders: [authorization, content-type, idempotency-key, x-external-id, x-integration-key]
          ExposeHeaders: [location, retry-after, x-request-id]
          MaxAge: 7200
        - !Ref AWS::NoValue

  HttpStage:
    Type: AWS::ApiGatewayV2::Stage
    # The gateway refuses settings for a route that does not exist yet.
    DependsOn: [PollRoute, RenderRoute, RenderHeadRoute]
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !If [SetsApiRateLimit, !Ref ApiRateLimit, !FindInMap [Sizes, !Ref Size, ApiRateLimit]]
        ThrottlingBurstLimit: !If [SetsApiRateLimit, !Ref ApiRateLimit, !FindInMap [Sizes, !Ref Size, ApiRateLimit]]
      RouteSettings:
        GET /project/jobs/{id}:
          ThrottlingRateLimit: !If
            - HasPollRateLimit
            - !Ref PollRateLimit
            - !If [SetsApiRateLimit, !Ref ApiRateLimit, !FindInMap [Sizes, !Ref Size, ApiRateLimit]]
          ThrottlingBurstLimit: !If
            - HasPollRateLimit
            - !Ref PollRateLimit
            - !If [SetsApiRateLimit, !Ref ApiRateLimit, !FindInMap [Sizes, !Ref Size, ApiRateLimit]]
        GET /render/{visibility}/{project}/{name}:
          ThrottlingRateLimit: !If [SetsRenderRateLimit, !Ref RenderRateLimit, !FindInMap [Sizes, !Ref Size, RenderRateLimit]]
          ThrottlingBurstLimit: !If [SetsRenderBurstLimit, !Ref RenderBurstLimit, !FindInMap [Sizes, !Ref Size, RenderBurstLimit]]
        HEAD /render/{visibility}/{project}/{name}:
          ThrottlingRateLimit: !If [SetsRenderRateLimit, !Ref RenderRateLimit, !FindInMap [Sizes, !Ref Size, RenderRateLimit]]
          ThrottlingBurstLimit: !If [SetsRenderBurstLimit, !Ref RenderBurstLimit, !FindInMap [Sizes, !Ref Size, RenderBurstLimit]]
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: >-
          {"request_id": "$context.requestId", "route": "$context.routeKey", "status": "$context.status",
          "milliseconds": "$context.responseLatency", "error": "$context.integrationErrorMessage"}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/imgpress/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  UploadIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt UploadFunction.Arn
      PayloadFormatVersion: "2.0"

  UploadPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref UploadFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ApiFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  # The routes are plain resources, and not SAM's HttpApi events. For each such event, `sam deploy --guided` would ask
  # whether it may go without an authorizer, and the default answer would stop the deploy.
  ImagesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/{id}/images" }
  ExternalImagesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/ext/{id}/images" }
  FilesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/{id}/files" }
  ExternalFilesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/ext/{id}/files" }
  UploadsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/{id}/uploads" }
  ExternalUploadsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/users/ext/{id}/uploads" }
  CompleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/uploads/{id}/complete" }
  CopyRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "POST /project/files/{id}/copy" }
  AbandonRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${UploadIntegration}", RouteKey: "DELETE /project/uploads/{id}" }

  # The api function serves this path like any other. It has a route of its own because the gateway throttles each route
  # separately, so clients that poll their jobs cannot use up the rate limit of every other GET.
  PollRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "GET /project/jobs/{id}" }

  # Every other request goes to api, by one route for each method. An ANY or $default route would also catch the OPTIONS
  # requests of CORS preflights, which the gateway answers by itself only if no route matches them.
  GetRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "GET /{proxy+}" }
  HeadRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "HEAD /{proxy+}" }
  PostRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "POST /{proxy+}" }
  PutRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "PUT /{proxy+}" }
  PatchRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "PATCH /{proxy+}" }
  DeleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${ApiIntegration}", RouteKey: "DELETE /{proxy+}" }

  KeepPath:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ${AWS::StackName}-${AWS::Region}
      AutoPublish: true
      FunctionConfig: { Runtime: cloudfront-js-2.0, Comment: Carries the path past API Gateway as it was sent. }
      FunctionCode: | # edge/keep-path.js, by `make edge`
        function handler(event) {
          const request = event.request;
          request.headers["x-imgpress-path"] = { value: request.uri };
          request.headers["x-imgpress-address"] = { value: event.viewer.ip };
          request.uri = request.uri.replace(/[^\w/.-]/g, "_");
          return request;
        }

  ApiDistribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Comment: !Sub ${AWS::StackName} API
        Aliases: !If [HasApiDomain, !Ref ApiDomains, !Ref AWS::NoValue]
        ViewerCertificate: !If
          - HasApiDomain
          - { AcmCertificateArn: !Ref ApiCertificateArn, SslSupportMethod: sni-only, MinimumProtocolVersion: TLSv1.2_2021 }
          - !Ref AWS::NoValue
        Enabled: true
        HttpVersion: http2and3
        Origins:
          - Id: gateway
            DomainName: !Sub ${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            CustomOriginConfig: { OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 30 }
            OriginCustomHeaders:
              - { HeaderName: x-imgpress-edge, HeaderValue: !Sub "{{resolve:secretsmanager:${EdgeSecret}}}" }
        # One caller's error must never be repeated to another, whatever the cache policy does with errors.
        CustomErrorResponses:
          - { ErrorCode: 400, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 403, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 404, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 405, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 500, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 502, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 503, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 504, ErrorCachingMinTTL: 0 }
        DefaultCacheBehavior:
          TargetOriginId: gateway
          ViewerProtocolPolicy: https-only
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad # AWS's CachingDisabled
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac # AWS's AllViewerExceptHostHeader
          FunctionAssociations: [{ EventType: viewer-request, FunctionARN: !GetAtt KeepPath.FunctionARN }]

  # ------------------------------------------------------------------------------------------------ Storage

  Bucket:
    Type: AWS::S3::Bucket
    # The bucket is kept when the stack is deleted, except after a failed first deploy, when it is still empty.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      VersioningConfiguration: { Status: Enabled }
      # No rule expires the old versions of files. They are the trash and the blocked files, and the reaper destroys each
      # when its time has come.
      LifecycleConfiguration:
        Rules:
          - { Id: markers, Status: Enabled, ExpiredObjectDeleteMarker: true }
          # The URL of a direct upload that an earlier release signed can still write here for an hour after an upgrade.
          - { Id: incoming, Status: Enabled, Prefix: incoming/, ExpirationInDays: 2, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }
      CorsConfiguration:
        CorsRules:
          # A signed URL is its own credential, and after the redirect from /content a browser calls its origin "null".
          - { AllowedOrigins: ["*"], AllowedMethods: [GET, HEAD], AllowedHeaders: ["*"], ExposedHeaders: [ETag], MaxAge: 7200 }

  # For direct uploads and the journal. It keeps no versions, since each use of an upload's URL would leave one.
  ShortTermBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Metadata:
      checkov:
        skip:
          - id: CKV_AWS_21
            comment: Versions would let a client store bytes that count against no quota.
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      # The reaper deletes both kinds of object. These rules act later, on anything that it missed.
      LifecycleConfiguration:
        Rules:
          - { Id: incoming, Status: Enabled, Prefix: incoming/, ExpirationInDays: 2 }
          - { Id: journal, Status: Enabled, Prefix: journal/, ExpirationInDays: 400 }
      CorsConfiguration: !If
        - HasOrigins
        - CorsRules:
            - { AllowedOrigins: !Ref AllowedOrigins, AllowedMethods: [PUT], AllowedHeaders: ["*"], ExposedHeaders: [ETag], MaxAge: 7200 }
        - !Ref AWS::NoValue

  ShortTermBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref ShortTermBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt ShortTermBucket.Arn, !Sub "${ShortTermBucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }
          - Effect: Allow
            Principal: { Service: cloudfront.amazonaws.com }
            Action: s3:GetObject
            Resource: !Sub ${Bucket.Arn}/public/*
            Condition:
              StringEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:cloudfront::${AWS::AccountId}:distribution/${PublicDistribution}

  PublicDistribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Comment: !Sub ${AWS::StackName} public files
        Aliases: !If [HasPublicDomain, !Ref PublicDomains, !Ref AWS::NoValue]
        ViewerCertificate: !If
          - HasPublicDomain
          - { AcmCertificateArn: !Ref PublicCertificateArn, SslSupportMethod: sni-only, MinimumProtocolVersion: TLSv1.2_2021 }
          - !Ref AWS::NoValue
        Enabled: true
        HttpVersion: http2and3
        Origins:
          - Id: bucket
            DomainName: !GetAtt Bucket.RegionalDomainName
            OriginAccessControlId: !GetAtt PublicAccess.Id
            S3OriginConfig: { OriginAccessIdentity: "" }
          - Id: gateway
            DomainName: !Sub ${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            CustomOriginConfig: { OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 30 }
        CacheBehaviors:
          - PathPattern: /render/*
            TargetOriginId: gateway
            ViewerProtocolPolicy: redirect-to-https
            CachePolicyId: !Ref RenderCaching
            ResponseHeadersPolicyId: !Ref RenderHeaders
            FunctionAssociations:
              - { EventType: viewer-request, FunctionARN: !GetAtt NormaliseRender.FunctionARN }
              - { EventType: viewer-response, FunctionARN: !GetAtt AllowAnyOrigin.FunctionARN }
        # CloudFront would otherwise repeat an error to everyone for 10 seconds: that of a throttled or failed render, or
        # the 403 or 404 of a picture whose job is about to be done. It keeps an error from S3 for a second regardless.
        CustomErrorResponses:
          - { ErrorCode: 403, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 404, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 500, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 502, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 503, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 504, ErrorCachingMinTTL: 0 }
        DefaultCacheBehavior:
          TargetOriginId: bucket
          ViewerProtocolPolicy: redirect-to-https
          CachePolicyId: !Ref PublicCaching
          ResponseHeadersPolicyId: !Ref PublicHeaders

  PublicAccess:
    Type: AWS::CloudFront::OriginAccessControl
    Properties:
      OriginAccessControlConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  PublicCaching:
    Type: AWS::CloudFront::CachePolicy
    # So the distribution waits too, and goes on correcting old headers until none is left.
    DependsOn: Preparation
    Properties:
      CachePolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        MinTTL: 0
        DefaultTTL: 0
        MaxTTL: !Ref EdgeCacheSeconds
        ParametersInCacheKeyAndForwardedToOrigin:
          EnableAcceptEncodingGzip: false
          CookiesConfig: { CookieBehavior: none }
          # This header is always "https". A copy that was cached under a key without it may have old headers, which a
          # check by ETag would never replace.
          HeadersConfig: { HeaderBehavior: whitelist, Headers: [CloudFront-Forwarded-Proto] }
          QueryStringsConfig: { QueryStringBehavior: none }

  PublicHeaders:
    Type: AWS::CloudFront::ResponseHeadersPolicy
    Properties:
      ResponseHeadersPolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        SecurityHeadersConfig:
          ContentTypeOptions: { Override: true }
          ContentSecurityPolicy: { Override: true, ContentSecurityPolicy: "default-src 'none'; style-src 'unsafe-inline'" }
          StrictTransportSecurity: { Override: true, AccessControlMaxAgeSec: 31536000 }
        # A picture's URL is its only credential, and after the redirect from /content a browser calls its origin "null".
        CorsConfig:
          AccessControlAllowOrigins: { Items: ["*"] }
          AccessControlAllowMethods: { Items: [GET, HEAD] }
          AccessControlAllowHeaders: { Items: ["*"] }
          AccessControlAllowCredentials: false
          OriginOverride: true
        RemoveHeadersConfig: { Items: [{ Header: x-amz-meta-imgpress-job }, { Header: x-amz-meta-imgpress-layout }] }

  # ------------------------------------------------------------------------------------------------ Renders
  # PublicDistribution sends /render/* to the API's gateway, whose throttle is what bounds the cost of rendering.

  RenderIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt RenderFunction.Arn
      PayloadFormatVersion: "2.0"

  RenderPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref RenderFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  RenderRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${RenderIntegration}", RouteKey: "GET /render/{visibility}/{project}/{name}" }
  RenderHeadRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, Target: !Sub "integrations/${RenderIntegration}", RouteKey: "HEAD /render/{visibility}/{project}/{name}" }

  NormaliseRender:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ${AWS::StackName}-${AWS::Region}-render
      AutoPublish: true
      FunctionConfig: { Runtime: cloudfront-js-2.0, Comment: Reduces a render request to its cache key. }
      FunctionCode: | # edge/normalise-render.js, by `make edge`
        const DEFAULTS = {
          w: "",
          h: "",
          fit: "inside",
          focus: "",
          bg: "",
          enlarge: "false",
          blur: "",
          format: "auto",
          q: "75",
          download: "",
        };
        const ALIASES = { w: "width", h: "height", q: "quality" };
        const KEEP_CASE = ["download", "sig"];

        function handler(event) {
          const request = event.request;
          // Any other path could reach the API's routes.
          const path = /^\/render\/(public|private|styled)\/[\w-]+\/\w(?:[\w.~-]|%7[Ee])*$/.exec(request.uri);
          if (!path) return { statusCode: 404, statusDescription: "Not Found" };

          const isUsed = (name) => !request.uri.endsWith("~stored") && !(name === "focus" && path[1] === "styled");
          const kept = Object.keys(DEFAULTS)
            .filter(isUsed)
            .concat(path[1] === "private" ? ["exp", "sig", "style"] : []);
          const pairs = [];
          kept.forEach((name) => {
            const values = valuesOf(request.querystring, name);
            if (values.some((value) => value !== DEFAULTS[name])) values.forEach((value) => pairs.push(name + "=" + value));
          });
          request.querystring = pairs.join("&");

          const accept = linesOf(request.headers.accept).join(",").toLowerCase().split(",");
          const isAuto = isUsed("format") && !pairs.some((pair) => pair.startsWith("format="));
          const types = ["image/avif", "image/webp"].filter((type) => isAuto && accept.some((item) => allows(item, type)));
          request.headers.accept = { value: types.join(",") || "*/*" };
          return request;
        }

        function valuesOf(query, name) {
          const trim = (text) => text.replace(/^(%20|\+)+|(%20|\+)+$/g, "");
          return Object.keys(query)
            .filter((typed) => [name, ALIASES[name]].includes(trim(typed).toLowerCase()))
            .reduce((values, typed) => values.concat(linesOf(query[typed])), [])
            .map((value) => (KEEP_CASE.includes(name) ? trim(value) : trim(value).toLowerCase().replace(/%2c/g, ",")))
            .filter((value, index, values) => value !== "" && values.indexOf(value) === index);
        }

        function linesOf(field) {
          return field ? (field.multiValue || [field]).map((line) => line.value) : [];
        }

        function allows(item, type) {
          const parts = item.split(";").map((part) => part.trim());
          return parts[0] === type && !parts.some((part) => /^q=0(\.0*)?$/.test(part));
        }

  # PublicHeaders without its CorsConfig, under which CloudFront replaces a render's `Vary: Accept`. AllowAnyOrigin does
  # that part instead.
  RenderHeaders:
    Type: AWS::CloudFront::ResponseHeadersPolicy
    Properties:
      ResponseHeadersPolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}-render
        SecurityHeadersConfig:
          ContentTypeOptions: { Override: true }
          ContentSecurityPolicy: { Override: true, ContentSecurityPolicy: "default-src 'none'; style-src 'unsafe-inline'" }
          StrictTransportSecurity: { Override: true, AccessControlMaxAgeSec: 31536000 }

  AllowAnyOrigin:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ${AWS::StackName}-${AWS::Region}-cors
      AutoPublish: true
      FunctionConfig: { Runtime: cloudfront-js-2.0, Comment: Lets any page read a render whose URL it has. }
      FunctionCode: | # edge/allow-any-origin.js, by `make edge`
        function handler(event) {
          const response = event.response;
          response.headers["access-control-allow-origin"] = { value: "*" };
          return response;
        }

  RenderCaching:
    Type: AWS::CloudFront::CachePolicy
    Properties:
      CachePolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}-render
        # With a MinTTL above 0, CloudFront would keep a private render after its URL has expired.
        MinTTL: 0
        DefaultTTL: 0
        MaxTTL: !Ref EdgeCacheSeconds
        ParametersInCacheKeyAndForwardedToOrigin:
          EnableAcceptEncodingGzip: false
          CookiesConfig: { CookieBehavior: none }
          HeadersConfig: { HeaderBehavior: whitelist, Headers: [Accept] }
          # NormaliseRender has left only those that matter, which are thirteen. A policy is assumed to name at most ten.
          # Without the signature among them, anyone who guessed the expiry would be given the cached picture.
          QueryStringsConfig: { QueryStringBehavior: all }

  # ------------------------------------------------------------------------------------------------- Queues
  # Each queue's visibility timeout is six times the timeout of the function that reads it, as Lambda advises. That long
  # wait delays no work: jobs and webhook events are kept in Postgres, and their retries are timed there.

  WakeupQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: !FindInMap [JobSeconds, !Ref CompressTimeoutSeconds, Visibility]
      MessageRetentionPeriod: 86400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  WebhookQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      MessageRetentionPeriod: 86400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600

  # ----------------------------------------------------------------------------------------------- Database

  Database:
    Type: AWS::RDS::DBInstance
    Condition: HasRds
    # If another resource fails while this instance is still being created, the rollback cannot delete the instance. So
    # each resource that AWS may refuse to a new account is created either before the database, as these are, or after
    # it, and never at the same time.
    DependsOn:
      - AllowAnyOrigin
      - ApiDistribution
      - NormaliseRender
      - PublicAccess
      - PublicHeaders
      - RelayFunction
      - RenderCaching
      - RenderHeaders
      - SizeProbe
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Metadata:
      # "17" asks RDS for a current minor version. cfn-lint takes it for the oldest one, which is deprecated.
      cfn-lint: { config: { ignore_checks: [W3691] } }
    Properties:
      Engine: postgres
      EngineVersion: "17"
      AutoMinorVersionUpgrade: true
      DBInstanceClass: !If [SetsDatabaseClass, !Ref DatabaseClass, !FindInMap [Sizes, !Ref Size, DatabaseClass]]
      MultiAZ: !Ref DatabaseMultiAz
      DBParameterGroupName: !Ref DatabaseParameters
      DBSnapshotIdentifier: !If [HasSnapshot, !Ref DatabaseSnapshot, !Ref AWS::NoValue]
      # A restored database takes these three from its snapshot, so they are left out when there is one.
      DBName: !If [HasSnapshot, !Ref AWS::NoValue, imgpress]
      MasterUsername: !If [HasSnapshot, !Ref AWS::NoValue, imgpress]
      StorageEncrypted: !If [HasSnapshot, !Ref AWS::NoValue, true]
      MasterUserPassword: !Sub "{{resolve:secretsmanager:${DatabaseSecret}:SecretString:password}}"
      StorageType: gp3
      AllocatedStorage: "20"
      MaxAllocatedStorage: 200
      BackupRetentionPeriod: !If [SetsDatabaseBackupDays, !Ref DatabaseBackupDays, !FindInMap [Sizes, !Ref Size, DatabaseBackupDays]]
      DeleteAutomatedBackups: false
      CopyTagsToSnapshot: true
      CACertificateIdentifier: rds-ca-rsa2048-g1
      PubliclyAccessible: false
      DBSubnetGroupName: !Ref DatabaseSubnets
      VPCSecurityGroups: [!Ref DatabaseSecurityGroup]

  DatabaseParameters:
    Type: AWS::RDS::DBParameterGroup
    Condition: HasRds
    Properties:
      Description: imgpress
      Family: postgres17
      Parameters:
        rds.force_ssl: "1"
        # Lambda freezes an idle function instance, which would hold its connection until Lambda discards it. So
        # Postgres closes a connection after two idle minutes. With the proxy this is off, because the proxy keeps idle
        # connections open on purpose and manages them itself.
        idle_session_timeout: !If [HasProxy, "0", "120000"]

  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Condition: HasRds
    Properties:
      DBSubnetGroupDescription: imgpress
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]

  Proxy:
    Type: AWS::RDS::DBProxy
    Condition: HasProxy
    DependsOn: Database
    Properties:
      DBProxyName: !Ref AWS::StackName
      EngineFamily: POSTGRESQL
      RequireTLS: true
      RoleArn: !GetAtt ProxyRole.Arn
      Auth:
        - AuthScheme: SECRETS
          SecretArn: !Ref DatabaseSecret
          ClientPasswordAuthType: POSTGRES_SCRAM_SHA_256
          IAMAuth: DISABLED
        - AuthScheme: SECRETS
          SecretArn: !Ref CompressDatabaseSecret
          ClientPasswordAuthType: POSTGRES_SCRAM_SHA_256
          IAMAuth: DISABLED
      VpcSubnetIds: [!Ref SubnetA, !Ref SubnetB]
      # The proxy needs both groups: it accepts connections as the database does, and makes them as a function does.
      VpcSecurityGroupIds: [!Ref FunctionSecurityGroup, !Ref DatabaseSecurityGroup]

  ProxyTargets:
    Type: AWS::RDS::DBProxyTargetGroup
    Condition: HasProxy
    # The proxy is pointed at a new database only after Migrations has checked that it holds the stack's data.
    DependsOn: Migrations
    Properties:
      DBProxyName: !Ref Proxy
      TargetGroupName: default
      DBInstanceIdentifiers: [!Ref Database]
      # The remaining connections are left for admin, which does not use the proxy, and for RDS itself.
      ConnectionPoolConfigurationInfo: { MaxConnectionsPercent: 80 }

  ProxyRole:
    Type: AWS::IAM::Role
    Condition: HasProxy
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: rds.amazonaws.com }, Action: sts:AssumeRole }]
      Policies:
        - PolicyName: proxy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref DatabaseSecret, !Ref CompressDatabaseSecret]

  # ------------------------------------------------------------------------------------------------ Network
  # Nothing outside the VPC can connect to it. The functions have two ways out, neither of which costs anything: a
  # gateway endpoint to reach S3, and an outbound-only IPv6 gateway to reach SQS and Lambda.

  Vpc:
    Type: AWS::EC2::VPC
    Condition: HasRds
    Properties:
      CidrBlock: 10.42.0.0/16
      EnableDnsSupport: true
      EnableDnsHostnames: true
      Tags: [{ Key: Name, Value: !Ref AWS::StackName }]

  VpcIpv6:
    Type: AWS::EC2::VPCCidrBlock
    Condition: HasRds
    Properties: { VpcId: !Ref Vpc, AmazonProvidedIpv6CidrBlock: true }

  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: HasRds
    DependsOn: VpcIpv6
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [0, !GetAZs ""]
      CidrBlock: 10.42.0.0/24
      Ipv6CidrBlock: !Select [0, !Cidr [!Select [0, !GetAtt Vpc.Ipv6CidrBlocks], 2, 64]]

  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: HasRds
    DependsOn: VpcIpv6
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [1, !GetAZs ""]
      CidrBlock: 10.42.1.0/24
      Ipv6CidrBlock: !Select [1, !Cidr [!Select [0, !GetAtt Vpc.Ipv6CidrBlocks], 2, 64]]

  Routes:
    Type: AWS::EC2::RouteTable
    Condition: HasRds
    Properties: { VpcId: !Ref Vpc }

  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasRds
    Properties: { SubnetId: !Ref SubnetA, RouteTableId: !Ref Routes }

  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasRds
    Properties: { SubnetId: !Ref SubnetB, RouteTableId: !Ref Routes }

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: HasRds
    Properties:
      VpcId: !Ref Vpc
      VpcEndpointType: Gateway
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref Routes]

  Ipv6Gateway:
    Type: AWS::EC2::EgressOnlyInternetGateway
    Condition: HasRds
    Properties: { VpcId: !Ref Vpc }

  Ipv6Route:
    Type: AWS::EC2::Route
    Condition: HasRds
    Properties:
      RouteTableId: !Ref Routes
      DestinationIpv6CidrBlock: ::/0
      EgressOnlyInternetGatewayId: !Ref Ipv6Gateway

  FunctionSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasRds
    Properties:
      GroupDescription: imgpress functions
      VpcId: !Ref Vpc
      SecurityGroupEgress:
        - { Description: Postgres, IpProtocol: tcp, FromPort: 5432, ToPort: 5432, CidrIp: !GetAtt Vpc.CidrBlock }
        - { Description: S3, IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0 }
        - { Description: SQS and Lambda, IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIpv6: "::/0" }

  DatabaseSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasRds
    Properties:
      GroupDescription: imgpress database
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - Description: The functions
          IpProtocol: tcp
          FromPort: 5432
          ToPort: 5432
          SourceSecurityGroupId: !Ref FunctionSecurityGroup
      # The database needs no outbound traffic, but AWS takes an empty list to allow all of it. So the list has one
      # rule, which matches nothing.
      SecurityGroupEgress:
        - { Description: Nothing, IpProtocol: "-1", CidrIp: 127.0.0.1/32 }

  # ------------------------------------------------------------------------------------------------- Alarms
  # docs/operations.md says what each alarm means and what to do about it.

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail }

  OldJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-old-jobs
      AlarmDescription: A job of normal priority has waited 15 minutes for a worker.
      Namespace: imgpress
      MetricName: OldestPendingSeconds
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 900
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  DeadJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-jobs
      AlarmDescription: >-
        A job failed because each of its attempts crashed or ran past the time that a worker may hold a job.
      Namespace: imgpress
      MetricName: DeadLetters
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  EncoderUnavailableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-encoder-unavailable
      AlarmDescription: >-
        The compress function could not start an encoder process. No job fails for this; jobs wait until it can.
      Namespace: imgpress
      MetricName: EncoderUnavailable
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DiskFullAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-disk-full
      AlarmDescription: >-
        The compress function had no room in /tmp for an upload. No job fails for this; jobs wait until there is room.
      Namespace: imgpress
      MetricName: DiskFull
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-messages
      AlarmDescription: >-
        The compress or the deliver function failed five times on one queue message, which is now in the dead-letter
        queue. No work is lost, because scheduled runs find it in Postgres.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: The API or the render function answered 5xx five times in five minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # API Gateway has no metric for 429 alone.
  ThrottledRequests:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref AccessLogs
      FilterPattern: '{ $.status = "429" }'
      MetricTransformations:
        - { MetricNamespace: !Sub "imgpress/${AWS::StackName}", MetricName: ThrottledRequests, MetricValue: "1" }

  ThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-throttled
      AlarmDescription: A hundred requests got 429 in five minutes.
      Namespace: !Sub imgpress/${AWS::StackName}
      MetricName: ThrottledRequests
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 100
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DatabaseConnectionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-database-connections
      AlarmDescription: Five times in five minutes, a function found no free connection to the database.
      Namespace: imgpress
      MetricName: ConnectionsRefused
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DatabaseStorageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRds
    Properties:
      AlarmName: !Sub ${AWS::StackName}-database-storage
      AlarmDescription: The database has under 1.5 GB of storage left, and RDS has not enlarged it.
      Namespace: AWS/RDS
      MetricName: FreeStorageSpace
      Dimensions: [{ Name: DBInstanceIdentifier, Value: !Ref Database }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 1500000000
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  RelayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-relay-errors
      AlarmDescription: Five times in five minutes, deliver could not hand a webhook to the relay function.
      Namespace: imgpress
      MetricName: RelayErrors
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RenderErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-render-errors
      AlarmDescription: Five renders failed in five minutes, because S3 did not answer or no encoder could start.
      Namespace: imgpress
      MetricName: RenderErrors
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RenderThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-render-throttled
      AlarmDescription: Lambda had no free instance for five renders in five minutes, so pages are missing pictures.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref RenderFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OrphansGivenUpAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-orphans-given-up
      AlarmDescription: >-
        The reaper failed ten times to delete an S3 object that belongs to no file, and has stopped trying.
      Namespace: imgpress
      MetricName: OrphansGivenUp
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  RestoredDatabaseAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-restored-database
      AlarmDescription: >-
        The database is older than the bucket. No job runs and no file can be changed until `imgpress admin audit --repair`.
      Namespace: imgpress
      MetricName: RestoredDatabase
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  WebhooksGivenUpAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-webhooks-given-up
      AlarmDescription: >-
        A webhook's receiver did not accept an event in about a day of retries, so the event is no longer sent.
      Namespace: imgpress
      MetricName: WebhooksGivenUp
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ReaperErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reaper-errors
      AlarmDescription: Every run of the reaper for 15 minutes has had to leave some work undone.
      Namespace: imgpress
      MetricName: ReaperErrors
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Minimum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  SilentReaperAlarm:
    Type: AWS::CloudWatch::Alarm
    DependsOn: ReaperFunction
    Properties:
      AlarmName: !Sub ${AWS::StackName}-silent-reaper
      AlarmDescription: The reaper has stopped finishing its runs.
      Namespace: imgpress
      MetricName: ReaperRuns
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: !FindInMap [Schedules, !Ref ScheduleMinutes, SilenceSeconds]
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${OldJobsAlarm.Arn}", "${DeadJobsAlarm.Arn}", "${DeadMessagesAlarm.Arn}", "${ApiErrorsAlarm.Arn}",
            "${OrphansGivenUpAlarm.Arn}", "${WebhooksGivenUpAlarm.Arn}", "${SilentReaperAlarm.Arn}",
            "${ReaperErrorsAlarm.Arn}", "${EncoderUnavailableAlarm.Arn}", "${DiskFullAlarm.Arn}",
            "${RenderErrorsAlarm.Arn}", "${RenderThrottledAlarm.Arn}", "${ThrottledAlarm.Arn}",
            "${DatabaseConnectionsAlarm.Arn}", "${RelayErrorsAlarm.Arn}", "${RestoredDatabaseAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "properties": {"title": "Queue", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["imgpress", "PendingJobs", "Stack", "${AWS::StackName}"],
            ["imgpress", "PendingLowJobs", "Stack", "${AWS::StackName}"],
            ["imgpress", "OldestPendingLowSeconds", "Stack", "${AWS::StackName}", {"yAxis": "right"}],
            ["imgpress", "OldestPendingSeconds", "Stack", "${AWS::StackName}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Jobs", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["imgpress", "JobsDone", "Stack", "${AWS::StackName}"],
            ["imgpress", "JobsFailed", "Stack", "${AWS::StackName}"],
            ["imgpress", "BytesSaved", "Stack", "${AWS::StackName}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Interrupted attempts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["imgpress", "EncoderDied", "Stack", "${AWS::StackName}"],
            ["imgpress", "WorkerDied", "Stack", "${AWS::StackName}"],
            ["imgpress", "LeaseOverrun", "Stack", "${AWS::StackName}"],
            ["imgpress", "StorageUnavailable", "Stack", "${AWS::StackName}"],
            ["imgpress", "EncoderUnavailable", "Stack", "${AWS::StackName}"],
            ["imgpress", "DiskFull", "Stack", "${AWS::StackName}"],
            ["imgpress", "UnsupportedOption", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Encode time", "region": "${AWS::Region}", "metrics": [
            ["imgpress", "EncodeMilliseconds", "Stack", "${AWS::StackName}", {"stat": "p50"}],
            ["imgpress", "EncodeMilliseconds", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"],
            ["imgpress/${AWS::StackName}", "ThrottledRequests"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Crowding", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["imgpress", "WaitsDeclined", "Stack", "${AWS::StackName}"],
            ["imgpress", "ConnectionsBorrowed", "Stack", "${AWS::StackName}"],
            ["imgpress", "ConnectionsRefused", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Instances", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${UploadFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ApiFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${CompressFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${RenderFunction}"],
            ["AWS/Lambda", "Throttles", {"stat": "Sum", "label": "Throttles in the account", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Renders", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["imgpress", "Renders", "Stack", "${AWS::StackName}"],
            ["imgpress", "RenderRevalidations", "Stack", "${AWS::StackName}"],
            ["imgpress", "RenderRedirects", "Stack", "${AWS::StackName}"],
            ["imgpress", "RenderErrors", "Stack", "${AWS::StackName}"],
            ["imgpress", "RenderMilliseconds", "Stack", "${AWS::StackName}", {"stat": "p99", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["imgpress", "WebhooksDelivered", "Stack", "${AWS::StackName}"],
            ["imgpress", "RelayErrors", "Stack", "${AWS::StackName}"],
            ["imgpress", "WebhooksGivenUp", "Stack", "${AWS::StackName}"]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The base URL for clients.
    Value: !Sub
      - https://${Host}
      - Host: !If [HasApiDomain, !Select [0, !Ref ApiDomains], !GetAtt ApiDistribution.DomainName]
  ApiDnsTarget:
    Description: The name that a CNAME record for each of ApiDomains must point to.
    Value: !GetAtt ApiDistribution.DomainName
  ConsoleUrl:
    Condition: HasConsole
    Description: The console for support staff, who sign in with an API key.
    Value: !Sub
      - https://${Host}/console
      - Host: !If [HasApiDomain, !Select [0, !Ref ApiDomains], !GetAtt ApiDistribution.DomainName]
  FirstKeyCommand:
    Description: Run this command to make a project and print its first API key.
    Value: !Sub imgpress admin project create my-app --stack ${AWS::StackName}
  GatewayUrl:
    Description: The same API without CloudFront. It refuses an external id in a path.
    Value: !GetAtt HttpApi.ApiEndpoint
  PublicUrl:
    Description: Where public files and renders are served.
    Value: !Sub
      - https://${Host}
      - Host: !If [HasPublicDomain, !Select [0, !Ref PublicDomains], !GetAtt PublicDistribution.DomainName]
  PublicDnsTarget:
    Description: The name that a CNAME record for each of PublicDomains must point to.
    Value: !GetAtt PublicDistribution.DomainName
  PublicDistributionId:
    Description: >-
      The CloudFront distribution of public files. Give this id to create-invalidation to drop a deleted file from the
      cache at once.
    Value: !Ref PublicDistribution
  BucketName:
    Description: The bucket that holds every file. It is kept when the stack is deleted.
    Value: !Ref Bucket
  ShortTermBucketName:
    Description: The bucket that direct uploads land in, and that holds the journal. It is kept when the stack is deleted.
    Value: !Ref ShortTermBucket
  AlarmTopicArn:
    Description: The SNS topic that every alarm goes to. Subscribe a pager or a chat channel to it.
    Value: !Ref AlarmTopic
  DashboardUrl:
    Description: The CloudWatch dashboard, which shows the queue, jobs, requests and alarms.
    Value: !Sub https://${AWS::Region}.console.aws.amazon.com/cloudwatch/home#dashboards/dashboard/${Dashboard}
