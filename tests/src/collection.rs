//! A team's existing pictures: a third in a bucket, a third on a web server and a third in a folder.

use std::{collections::BTreeSet, fmt::Write as _};

use axum::{Router, extract::Path, routing::get};
use imgpress_aws::Bucket;
use imgpress_model::object::{ObjectHeaders, ObjectKey, Visibility};

use crate::served::Served;

pub const IMPORT: &str = "import pictures.csv --out map.csv";

/// Writes the sources and their manifest, `pictures.csv`. Ten pictures belong to each owner.
pub async fn create(served: &Served, count: usize, picture: impl Fn(usize) -> Vec<u8>) {
    let name = format!("{}-originals", served.world.settings.required("BUCKET").unwrap());
    let bucket = Bucket::new(&served.world.settings.clone().with([("BUCKET", &name)])).unwrap();
    bucket.create_if_missing().await.unwrap();
    let folder = served.path("web");
    let send = async move |Path(name): Path<String>| tokio::fs::read(folder.join(name)).await.unwrap();
    let web = served.serve(Router::new().route("/{name}", get(send))).await;

    let mut manifest = "source,user\n".to_owned();
    for index in 0..count {
        let (bytes, filename) = (picture(index), format!("{index} +ä.png"));
        let source = match index % 3 {
            0 => {
                let key = ObjectKey(format!("private/{filename}"));
                let headers = ObjectHeaders::new(Visibility::Private, "image/png", &filename);
                bucket.put(&key, bytes.into(), headers, None).await.unwrap();
                format!("s3://{name}/{}", key.0)
            }
            1 => {
                served.write(&format!("web/{filename}"), bytes);
                format!("{web}/{index}%20+%C3%A4.png?signature=1")
            }
            _ => {
                served.write(&format!("local/{filename}"), bytes);
                format!("local/{filename}")
            }
        };
        writeln!(manifest, "{source},owner-{}", index % (count / 10)).unwrap();
    }
    served.write("pictures.csv", manifest);
}

/// Checks that each picture is one file of its owner's, and that nothing else is stored or charged for those owners.
pub async fn assert_imported(served: &Served, count: usize) {
    let (world, map) = (&served.world, served.rows("map.csv"));
    let files = "SELECT array_agg(concat_ws(' ', f.id, u.external_id, filename, j.state))
                 FROM files f JOIN users u ON u.id = f.user_id JOIN jobs j ON j.file_id = f.id
                 WHERE u.external_id LIKE 'owner-%'";
    let expected = (map.iter().enumerate()).map(|(index, row)| {
        format!("{} owner-{} {index} +ä.png {}", row["file_id"], index % (count / 10), row["status"])
    });
    assert_eq!(BTreeSet::from_iter(world.value::<Vec<String>>(files).await), expected.collect());
    assert_eq!(map.iter().filter(|row| row["status"] == "done").count(), count);
    let inexact =
        "users u WHERE storage_used <> (SELECT coalesce(sum(size), 0) FROM files WHERE user_id = u.id)";
    assert_eq!(world.count(inexact).await, 0);
    world.settle().await;
}
